/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "import/excerpt.h"
#include "import/bug-report.h"
#include "import/paste.h"
#include "import/smi-table.h"
#include "source/infer.h"

/* dmesg -t, and lines picked out by hand, have neither a time nor a sender. */
static bool is_kernel_message(const char *line)
{
	static const char *const markers[] = {
		" kernel: ",        "NVRM: ",         "DMAR: ",   "AMD-Vi: ",     "amdgpu: ",
		"PCIe Bus Error: ", "Linux version ", "arm-smmu", "amdgpu 0000:", ": [drm] ",
	};

	for (size_t i = 0; i < ELEMENTS(markers); i++)
		if (strstr(line, markers[i]))
			return true;
	return p2p_paste_starts_with_timestamp(line);
}

bool p2p_excerpt_detect_kernel_log(const char *text)
{
	return p2p_paste_has_line(text, is_kernel_message);
}

int p2p_excerpt_parse(struct p2p_buffer *text, const struct p2p_hardware *hw,
		      struct p2p_facts *facts, struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_bug_report report = { .smi.arena = &scratch };

	for (char *line = text->data, *end; line < text->data + text->size; line = end + 1) {
		end = strchrnul(line, '\n');
		*end = '\0';
		if (end - line <= P2P_MAX_LINE)
			p2p_bug_report_line(&report, facts, p2p_text_trim(line));
	}
	p2p_nvidia_smi_add_gpus(&report.smi, facts);
	p2p_bug_report_finish(&report, facts, false);
	p2p_facts_infer(facts, hw);
	p2p_tables_assign(facts);
	facts->incomplete = "the file has no lspci output";
	return scratch.failed ? p2p_fail_memory(err) : 0;
}

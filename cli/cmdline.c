/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "boot/suggest.h"
#include "cli.h"
#include "terminal.h"

static void print_suggestion(const struct p2p_suggestion *suggestion, const char *running)
{
	printf("\n%sFor GRUB%s, in /etc/default/grub. Take the same words out of\n"
	       "GRUB_CMDLINE_LINUX_DEFAULT, then run update-grub or grub2-mkconfig:\n  %s\n",
	       bold(), plain(), suggestion->grub);
	printf("\n%sFor systemd-boot%s, in /etc/kernel/cmdline or after 'options' in its entry:\n  %s\n",
	       bold(), plain(), suggestion->plain);
	if (strstr(running, P2P_WITHHELD))
		puts("\nA capture leaves some values out. Put yours back where it says " P2P_WITHHELD
		     ".");
	if (suggestion->acs_word) {
		putchar('\n');
		print_folded(
			"The ACS parameter merges the IOMMU groups of the devices below those ports, so that they can no longer go to separate guests. With p2pd enabled you can leave it out, unless the kernel is locked down or the GPU driver loads from the initramfs.",
			0, 0);
	}
}

int verb_cmdline(struct cli *cli)
{
	int status = look(cli);

	if (status)
		return status;

	const struct p2p_inspection *in = &cli->pass->inspection;
	const char *running = in->given.snap->host.cmdline;
	struct p2p_strings words = {};
	EACH(finding, in->findings)
		if (finding->word && finding->severity > P2P_INFO)
			P2P_APPEND(&cli->arena, words, finding->word);

	struct p2p_suggestion suggestion =
		p2p_suggest_line(&cli->arena, in->given.snap, in->plan, words);
	struct p2p_json root = p2p_json_root(&cli->arena.failed);
	AUTO(json_object_putp) json_object *result = root.node;
	p2p_json_string(root, "running", running);
	p2p_json_string(root, "plain", suggestion.plain);
	p2p_json_string(root, "grub", suggestion.grub);
	p2p_json_string(root, "acs_parameter", suggestion.acs_word);

	json_object *findings = p2p_json_array(root, "findings").node;
	EACH_JSON(finding, findings ? p2p_get(cli->report, "findings") : NULL)
		if (streq(p2p_get_string(finding, "check"), "cmdline") ||
		    streq(p2p_get_string(finding, "code"), "policy.broken")) {
			status = status ?: status_of(cli, p2p_get_string(finding, "severity"));
			json_object_array_add(findings, json_object_get(finding));
		}
	if (cli->json)
		return print_json(result) ?: status;

	if (running)
		printf("%sBooted with%s:\n  %s\n", bold(), plain(), running);
	else
		puts("The running command line is unknown, so these are only the words to add.");
	print_findings(cli, findings, false);
	print_suggestion(&suggestion, running ?: "");
	return status;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "boot/cmdline.h"
#include "check/check.h"

#define IOMMU_OFF_ADVICE                                                                           \
	"turn the IOMMU off in the BIOS (on AMD: AMD CBS, NBIO Common Options; on Intel: VT-d)"

/* Another GPU's aperture that `dev` cannot address, or NULL. Only amdgpu tests for this. */
static const struct p2p_peer *beyond_reach(const struct p2p_inspection *in,
					   const struct p2p_device *dev)
{
	if (dev->vendor != P2P_VENDOR_AMD || !dev->model || !dev->model->dma_bits ||
	    in->active.count > P2P_MAX_PAIRED)
		return NULL;
	EACH(other, in->active) {
		const struct p2p_aperture *bar = &other->aperture;

		if (other->dev != dev && other->dev->vendor == P2P_VENDOR_AMD &&
		    bar->assigned == P2P_YES &&
		    (bar->start + MAX(bar->bytes, 1) - 1) >> dev->model->dma_bits)
			return other;
	}
	return NULL;
}

static void check_reach(struct p2p_inspection *in, const struct p2p_device *dev,
			const struct p2p_peer *other)
{
	const char *kernel = in->given.snap->host.kernel;
	bool translated = dev->iommu == P2P_IOMMU_TRANSLATED;

	if (translated && kernel && p2p_version_compare(kernel, "6.12") >= 0)
		return;
	FINDING(in, .code = "iommu.dma-mask", .dev = dev, .peer = other->dev,
		.severity = dev->iommu == P2P_IOMMU_UNKNOWN || (translated && !kernel) ? P2P_UNSURE
										       : P2P_FAIL,
		.summary = TEXT(in,
				"The second one's memory lies at 0x%" PRIx64 ", beyond the %" PRIu64
				" bits that the first can address, so amdgpu offers no P2P%s",
				other->aperture.start, dev->model->dma_bits,
				dev->iommu ? "" : " unless the IOMMU translates"),
		.remedy = TEXT(
			in,
			"In the BIOS, lower the MMIO High Base until every BAR lies below %s. Or let the IOMMU translate (iommu.passthrough=0), on Linux 6.12 or later.",
			p2p_size_label(UINT64_C(1) << dev->model->dma_bits).text));
}

static void advise_passthrough(struct p2p_inspection *in, struct p2p_finding *finding)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	const struct p2p_host *host = &in->given.snap->host;
	const char *word = host->arm ? "iommu.passthrough=1" : "iommu=pt";

	if (finding->dev->iommu == P2P_IOMMU_OFF) {
		finding->word =
			host->cpu_vendor == P2P_VENDOR_INTEL ? "intel_iommu=on iommu=pt" : word;
		finding->remedy = TEXT(in, "Turn the IOMMU on in the BIOS. %s",
				       p2p_remedy_boot(in, finding->word));
	} else if (p2p_cmdline_has(&arena, p2p_cmdline_parse(&arena, host->cmdline), word) ==
		   P2P_YES) {
		finding->remedy =
			"Passthrough was asked for, but the kernel translates for external devices and under memory encryption. Use an internal slot, turn memory encryption off, or " IOMMU_OFF_ADVICE
			".";
	} else {
		finding->word = word;
		finding->remedy = TEXT(in, "%s If transfers still hang, " IOMMU_OFF_ADVICE ".",
				       p2p_remedy_boot(in, word));
	}
}

static void check_mode(struct p2p_inspection *in, const struct p2p_device *dev)
{
	enum p2p_iommu wanted = (enum p2p_iommu)in->given.policy->iommu;
	struct p2p_finding finding = { .severity = P2P_FAIL, .dev = dev, .demanded = wanted };

	if (wanted ? dev->iommu == wanted : dev->iommu != P2P_IOMMU_TRANSLATED)
		return;
	if (wanted) {
		finding.code = "iommu.mismatch";
		finding.summary = TEXT(in, "The IOMMU mode is %s; the policy wants %s",
				       p2p_iommu_names[dev->iommu], p2p_iommu_names[wanted]);
	} else {
		finding.code = "iommu.translated";
		finding.summary =
			"The IOMMU translates its DMA, so peer traffic can crawl, hang or corrupt data; passthrough or off is wanted";
	}
	if (wanted == P2P_IOMMU_OFF)
		finding.remedy = "Reboot, and " IOMMU_OFF_ADVICE ".";
	else if (wanted == P2P_IOMMU_TRANSLATED)
		finding.remedy = TEXT(in, "Turn the IOMMU on in the BIOS. %s",
				      p2p_remedy_boot(in, finding.word = "iommu.passthrough=0"));
	else
		advise_passthrough(in, &finding);
	P2P_APPEND(in->arena, in->findings, finding);
}

static void check_faults(struct p2p_inspection *in, const struct p2p_device *dev)
{
	struct p2p_finding finding = {
		.code = "iommu.faults",
		.severity = P2P_WARN,
		.dev = dev,
		.summary = TEXT(in,
				"The kernel has logged %" PRIu32
				" IOMMU fault%s for it in this boot (IO_PAGE_FAULT or DMAR)",
				dev->iommu_faults, plural(dev->iommu_faults)),
		.remedy =
			"Read them with 'journalctl -k'. If they come with peer traffic, " IOMMU_OFF_ADVICE
			".",
	};

	if (dev->iommu == P2P_IOMMU_TRANSLATED && !beyond_reach(in, dev))
		advise_passthrough(in, &finding);
	finding.word = NULL;
	P2P_APPEND(in->arena, in->findings, finding);
}

void p2p_check_iommu(struct p2p_inspection *in)
{
	enum p2p_iommu_want wanted = in->given.policy->iommu;
	bool noted = false;

	EACH(peer, in->active) {
		const struct p2p_device *dev = peer->dev;
		const struct p2p_peer *unreachable = beyond_reach(in, dev);

		if (dev->iommu_faults)
			check_faults(in, dev);
		if (wanted == P2P_IOMMU_WANT_ANY)
			continue;
		if (unreachable)
			check_reach(in, dev, unreachable);
		if (dev->iommu != P2P_IOMMU_UNKNOWN) {
			if (!unreachable || wanted != P2P_IOMMU_WANT_AUTO)
				check_mode(in, dev);
			continue;
		}
		noted = noted || p2p_note_not_in_file(in, "iommu.not-in-file",
						      "whether the IOMMU translates");
		if (!noted)
			FINDING(in, .code = "iommu.unreadable", .severity = P2P_UNSURE, .dev = dev,
				.demanded = wanted,
				.summary =
					"The machine has an IOMMU, but this device has no group, or one whose type is neither identity nor DMA",
				.remedy =
					"See the device's iommu_group/type in sysfs, and the kernel log for IOMMU errors.");
	}
}

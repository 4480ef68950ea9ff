/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "boot/cmdline.h"
#include "check/check.h"

#define IOMMU_OFF_ADVICE                                                                           \
	"turn the IOMMU off in the BIOS (on AMD: AMD CBS, NBIO Common Options; on Intel: VT-d)"

/* Whether `dev` cannot address all of the other's aperture. Only amdgpu tests for this. */
static bool is_beyond_reach(const struct p2p_device *dev, const struct p2p_peer *other)
{
	const struct p2p_aperture *bar = &other->aperture;

	return dev != other->dev && dev->vendor == P2P_VENDOR_AMD &&
	       other->dev->vendor == P2P_VENDOR_AMD && dev->model && dev->model->dma_bits &&
	       bar->assigned == P2P_YES &&
	       (bar->start + MAX(bar->bytes, 1) - 1) >> dev->model->dma_bits;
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
	const struct p2p_word *asked = NULL;
	const char *word = host->arm ? "iommu.passthrough=1" : "iommu=pt";

	if (finding->dev->iommu == P2P_IOMMU_OFF) {
		finding->word =
			host->cpu_vendor == P2P_VENDOR_INTEL ? "intel_iommu=on iommu=pt" : word;
		finding->remedy = TEXT(
			in,
			"Turn the IOMMU on in the BIOS, and take out any word that turns it off. %s",
			p2p_remedy_boot(in, finding->word));
	} else if (p2p_cmdline_passthrough(&arena, p2p_cmdline_parse(&arena, host->cmdline),
					   &asked) == P2P_YES &&
		   !(host->arm && streq(asked->name, "iommu"))) {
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

static void check_faults(struct p2p_inspection *in, const struct p2p_device *dev,
			 bool needs_translation)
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

	if (dev->iommu == P2P_IOMMU_TRANSLATED && !needs_translation)
		advise_passthrough(in, &finding);
	finding.word = NULL;
	P2P_APPEND(in->arena, in->findings, finding);
}

/* Returns whether some aperture is beyond a peer's reach. Passthrough is then no cure for any. */
static bool check_dma_masks(struct p2p_inspection *in)
{
	bool found = false;

	if (!in->pairs.count)
		return false;
	EACH(peer, in->active)
		EACH(other, in->active)
			if (is_beyond_reach(peer->dev, other)) {
				check_reach(in, peer->dev, other);
				found = true;
			}
	return found;
}

void p2p_check_iommu(struct p2p_inspection *in)
{
	const struct p2p_snapshot *snap = in->given.snap;
	enum p2p_iommu_want wanted = in->given.policy->iommu;
	bool beyond_reach = wanted != P2P_IOMMU_WANT_ANY && check_dma_masks(in), noted = false;

	EACH(peer, in->active) {
		const struct p2p_device *dev = peer->dev;

		if (dev->iommu_faults)
			check_faults(in, dev, beyond_reach);
		if (wanted == P2P_IOMMU_WANT_ANY || (beyond_reach && wanted == P2P_IOMMU_WANT_AUTO))
			continue;
		if (dev->iommu != P2P_IOMMU_UNKNOWN) {
			check_mode(in, dev);
			continue;
		}
		/* A bug report does carry the mode, unless its kernel log has wrapped. */
		noted = noted || (!snap->host.iommu_present &&
				  p2p_note_not_in_file(in, "iommu.not-in-file",
						       "whether the IOMMU translates"));
		if (!noted)
			FINDING(in, .code = "iommu.unreadable", .severity = P2P_UNSURE, .dev = dev,
				.demanded = wanted,
				.summary =
					"The machine has an IOMMU, but whether it translates for this device is unknown",
				.remedy =
					"On the machine, read the device's iommu_group/type in sysfs: identity is passthrough, and DMA is translation.");
	}
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "check/checks.h"
#include "check/kernel-test.h"
#include "check/prepare.h"
#include "check/remedy.h"
#include "config/match.h"
#include "model/kernel.h"

/* From Linux 6.12 amdgpu waives the test under translation. A DKMS driver may be that new too. */
static enum p2p_tristate reach_is_waived(const struct p2p_host *host, const struct p2p_device *dev)
{
	if (dev->fn->iommu == P2P_IOMMU_UNKNOWN)
		return P2P_UNKNOWN;
	if (dev->fn->iommu != P2P_IOMMU_TRANSLATED)
		return P2P_NO;

	enum p2p_tristate is_older = p2p_kernel_predates(host->kernel, "6.12");
	if (is_older == P2P_NO)
		return P2P_YES;
	return is_older == P2P_YES && !host->amdgpu_version ? P2P_NO : P2P_UNKNOWN;
}

/* Returns whether the other's aperture is beyond the reach of `dev`. */
static bool check_reach(const struct p2p_inspection *in, struct p2p_findings *out,
			const struct p2p_pair *pair, const struct p2p_device *dev,
			const struct p2p_device *other)
{
	const struct p2p_aperture bar = p2p_aperture_of(other);

	if (!p2p_aperture_is_beyond_reach(&bar, dev))
		return false;

	enum p2p_tristate waived = reach_is_waived(in->host, dev);
	if (waived == P2P_YES || p2p_kfd_has_linked(pair))
		return true;

	uint64_t bits = dev->model->dma_bits;
	const char *unless =
		waived == P2P_NO
			? ""
			: " unless the IOMMU translates and the driver is from Linux 6.12 or later";
	struct p2p_finding finding = FINDING_OF(
		KIND(IOMMU_DMA_MASK), ABOUT_PAIR(pair),
		.severity = waived == P2P_NO ? P2P_FAIL : P2P_UNSURE,
		.effect = waived == P2P_NO ? P2P_VERDICT_REFUSED : P2P_VERDICT_UNKNOWN,
		.between_unlike = dev->fn->device != other->fn->device,
		.reason = TEXT(in,
			       "One's memory lies beyond the %" PRIu64
			       " bits that the other can address, so amdgpu offers no P2P%s",
			       bits, unless),
		.summary = TEXT(in,
				"The second one's memory lies at 0x%" PRIx64 ", beyond the %" PRIu64
				" bits that the first can address, so amdgpu offers no P2P%s",
				bar.start, bits, unless),
		.remedy.text = TEXT(
			in,
			"In the BIOS, lower the MMIO High Base until every BAR lies below %s. Or let the IOMMU translate (iommu.passthrough=0), on Linux 6.12 or later.",
			p2p_size_label(UINT64_C(1) << bits).text),
		.remedy.needs_reboot = true);

	finding.dev = dev;
	finding.peer = other;
	finding.accepted = in->policy->iommu == P2P_IOMMU_WANT_ANY;
	p2p_findings_add(out, finding);
	return true;
}

/*
 * Returns whether some aperture is beyond a peer's reach: passthrough is then no cure for any.
 * Where there are twin cards only they count, since the odd one is likely there for a display.
 */
static bool check_dma_masks(const struct p2p_inspection *in, struct p2p_findings *out)
{
	bool found = false, has_twins = false, found_between_twins = false;

	EACH(pair, in->pairs) {
		if (!p2p_pair_is_gpus_of(pair, P2P_VENDOR_AMD) ||
		    pair->transport != P2P_TRANSPORT_PCIE)
			continue;

		bool twins = pair->a->fn->device == pair->b->fn->device;
		bool beyond = check_reach(in, out, pair, pair->a, pair->b);
		beyond |= check_reach(in, out, pair, pair->b, pair->a);
		found |= beyond;
		has_twins |= twins;
		found_between_twins |= twins && beyond;
	}
	return has_twins ? found_between_twins : found;
}

static struct p2p_remedy add_firmware_setting(const struct p2p_inspection *in,
					      struct p2p_remedy remedy, const char *setting)
{
	remedy.in_firmware = setting;
	remedy.text = TEXT(in, "%s %s", setting, remedy.text);
	return remedy;
}

static struct p2p_remedy remedy_passthrough(const struct p2p_inspection *in,
					    const struct p2p_device *dev)
{
	const struct p2p_host *host = in->host;
	const char *parameters = host->arm ? "iommu.passthrough=1" : "iommu=pt";
	const struct p2p_parameter *asked = NULL;
	bool was_asked = p2p_cmdline_passthrough(in->arena, in->cmdline, &asked) == P2P_YES &&
			 !(host->arm && streq(asked->name, "iommu"));

	if (p2p_is_on_grace(in, dev))
		return (struct p2p_remedy){
			.text = "Leave the SMMU translating on Grace: before Linux 6.11, passthrough is reported to stop CUDA. If the policy asks for it, take that out."
		};
	if (dev->fn->iommu == P2P_IOMMU_OFF) {
		if (host->cpu_vendor == P2P_VENDOR_INTEL)
			parameters = "intel_iommu=on iommu=pt";
		return add_firmware_setting(
			in, p2p_remedy_parameters(in, parameters),
			"Turn the IOMMU on in the BIOS, and take out any parameter that turns it off.");
	}
	if (was_asked)
		return (struct p2p_remedy){
			.text = TEXT(
				in,
				"Passthrough was asked for, but the kernel translates for external devices and under memory encryption. Use an internal slot, turn memory encryption off, or %s.",
				p2p_how_to_turn_iommu_off(in)),
			.needs_reboot = true,
		};

	struct p2p_remedy remedy = p2p_remedy_parameters(in, parameters);
	remedy.text = TEXT(in, "%s If transfers still hang, %s.", remedy.text,
			   p2p_how_to_turn_iommu_off(in));
	if (!p2p_policy_peer_rule(in->policy, dev))
		return remedy;
	remedy.offers_prepare = p2p_loader_is_out_of_reach(in->host->loader);
	return p2p_remedy_with_prepare(in, P2P_PREPARE_PASSTHROUGH, dev, remedy);
}

static struct p2p_remedy remedy_for_mode(const struct p2p_inspection *in,
					 const struct p2p_device *dev, enum p2p_iommu wanted)
{
	if (wanted == P2P_IOMMU_OFF)
		return (struct p2p_remedy){ .text = TEXT(in, "Reboot, and %s.",
							 p2p_how_to_turn_iommu_off(in)),
					    .needs_reboot = true };
	if (wanted != P2P_IOMMU_TRANSLATED)
		return remedy_passthrough(in, dev);

	struct p2p_remedy remedy = p2p_remedy_parameters(in, "iommu.passthrough=0");
	if (dev->fn->iommu == P2P_IOMMU_OFF)
		return add_firmware_setting(in, remedy, "Turn the IOMMU on in the BIOS.");
	return remedy;
}

/* amdgpu is written for a translating IOMMU. Other drivers are not. */
static void set_effect_of_translation(const struct p2p_device *gpu, struct p2p_finding *finding)
{
	if (gpu->class != P2P_CLASS_GPU || gpu->fn->vendor == P2P_VENDOR_AMD) {
		finding->effect = P2P_VERDICT_DEGRADED;
		finding->reason =
			"The IOMMU translates, so all traffic climbs to it, whatever ACS says";
	} else {
		finding->effect = P2P_VERDICT_UNSAFE;
		finding->reason =
			"The IOMMU translates, under which owners report that P2P hangs or corrupts data";
	}
}

static void check_mode(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_device *dev)
{
	enum p2p_iommu wanted = (enum p2p_iommu)in->policy->iommu, mode = dev->fn->iommu;
	bool harmful = mode == P2P_IOMMU_TRANSLATED && !p2p_is_on_grace(in, dev);

	if (wanted ? mode == wanted : !harmful)
		return;

	struct p2p_finding finding = FINDING_OF(
		KIND(IOMMU_TRANSLATED), .dev = dev,
		.summary =
			"The IOMMU translates its DMA, so peer traffic can crawl, hang or corrupt data; passthrough or off is wanted");
	if (wanted)
		finding =
			FINDING_OF(KIND(IOMMU_MISMATCH), .dev = dev,
				   .summary = TEXT(in, "The IOMMU mode is %s; the policy wants %s",
						   p2p_iommu_names[mode], p2p_iommu_names[wanted]));
	if (harmful)
		set_effect_of_translation(dev, &finding);
	finding.remedy = remedy_for_mode(in, dev, wanted);
	p2p_findings_add(out, finding);
}

/* Translation that is needed or wanted still costs a pair its direct route. */
static void check_detour(const struct p2p_inspection *in, struct p2p_findings *out,
			 const struct p2p_pair *pair)
{
	struct p2p_finding finding = FINDING_OF(
		KIND(IOMMU_DETOUR), ABOUT_PAIR(pair),
		.summary =
			"P2P is offered, but the IOMMU translates, so traffic goes up to it whatever ACS says",
		.remedy.text =
			"For a direct route, lower the MMIO High Base in the BIOS until the cards can address each other's BARs, and only then use passthrough.",
		.remedy.needs_reboot = true);

	if (!pair->translated || p2p_is_on_grace(in, pair->a))
		return;
	set_effect_of_translation(pair->gpu ?: pair->a, &finding);
	if (!pair->turn && finding.effect == P2P_VERDICT_DEGRADED)
		return;
	if (in->policy->iommu != P2P_IOMMU_WANT_AUTO) {
		finding.remedy.text =
			"The policy's 'iommu' accepts translation. Without it, P2P could be direct.";
		finding.accepted = true;
	}
	p2p_findings_add(out, finding);
}

static void check_grace(const struct p2p_inspection *in, struct p2p_findings *out,
			const struct p2p_device *gpu)
{
	if (gpu->fn->iommu != P2P_IOMMU_PASSTHROUGH ||
	    p2p_kernel_predates(in->host->kernel, "6.11") != P2P_YES)
		return;
	FINDING(out, KIND(IOMMU_GRACE_PASSTHROUGH), .dev = gpu,
		.summary =
			"On Grace before Linux 6.11, IOMMU passthrough is reported to stop CUDA from starting",
		.remedy = p2p_remedy_parameters(in, "iommu.passthrough=0"));
}

static void check_faults(const struct p2p_inspection *in, struct p2p_findings *out,
			 const struct p2p_device *dev, bool needs_translation)
{
	uint32_t count = dev->fn->iommu_faults;
	struct p2p_finding finding = FINDING_OF(
		KIND(IOMMU_FAULTS), .dev = dev,
		.reason = "The IOMMU has blocked transfers of one of them in this boot",
		.summary = TEXT(
			in, "The kernel has logged %" PRIu32 " IOMMU fault%s for it in this boot",
			count, plural(count)),
		.remedy.text = TEXT(
			in, "Read them with 'journalctl -k'. If they come with peer traffic, %s.",
			p2p_how_to_turn_iommu_off(in)));

	if (p2p_is_on_grace(in, dev))
		finding.remedy.text = "Read them with 'journalctl -k'.";
	else if (dev->fn->iommu == P2P_IOMMU_TRANSLATED && !needs_translation)
		finding.remedy = remedy_passthrough(in, dev);
	p2p_findings_add(out, finding);
}

static void check_modes(const struct p2p_inspection *in, struct p2p_findings *out)
{
	/* A bug report that shows an IOMMU should show its mode too, unless its log has wrapped. */
	bool mode_expected =
		p2p_source_provides(in, P2P_PROVIDES_IOMMU_MODE) || in->host->iommu_present;
	bool mode_missing = false;

	EACH(peer, in->peers.active) {
		if (peer->dev->fn->iommu != P2P_IOMMU_UNKNOWN) {
			check_mode(in, out, peer->dev);
			continue;
		}
		mode_missing = true;
		if (mode_expected)
			FINDING(out, KIND(IOMMU_UNREADABLE), .dev = peer->dev,
				.always_counts = in->policy->iommu,
				.reason = "Whether the IOMMU translates is unknown",
				.summary =
					"The machine has an IOMMU, but whether it translates for this device is unknown",
				.remedy.text =
					"On the machine, read the device's iommu_group/type in sysfs: identity is passthrough, and DMA is translation.");
	}
	if (!mode_missing || mode_expected)
		return;
	if (in->host->iommu_groups)
		FINDING(out, KIND(IOMMU_NOT_IN_FILE),
			.summary =
				"This file shows IOMMU groups, so the IOMMU is on, but not whether it translates. Look at that next",
			.remedy.text =
				"On the machine, identity is passthrough, and DMA is translation:",
			.remedy.command = "sort /sys/kernel/iommu_groups/*/type | uniq -c");
	else
		p2p_note_not_in_file(in, out, KIND(IOMMU_NOT_IN_FILE),
				     "whether the IOMMU translates");
}

/* The policy's own demands are for its peers alone. */
static void check_modes_of_nics(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (in->policy->iommu != P2P_IOMMU_WANT_AUTO)
		return;
	EACH(dev, in->snap->devices)
		if (p2p_device_is_rdma(dev) && p2p_serves_only_nic(in, dev))
			check_mode(in, out, dev);
}

static void check_unlisted_faults(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(logged, in->snap->facts->log)
		if (logged->iommu_faults && p2p_logged_is_unlisted(in, logged))
			FINDING(out, KIND(IOMMU_FAULTS),
				.unlisted = TEXT(in, "%s", p2p_address_label(logged->address).text),
				.summary = TEXT(in,
						"The kernel has logged %" PRIu32
						" IOMMU fault%s for it in this boot",
						logged->iommu_faults, plural(logged->iommu_faults)),
				.remedy.text =
					"If it is a GPU or an RDMA NIC, and they come with peer traffic, the IOMMU is in the way.");
}

void p2p_check_iommu(const struct p2p_inspection *in, struct p2p_findings *out)
{
	enum p2p_iommu_want wanted = in->policy->iommu;
	bool beyond_reach = check_dma_masks(in, out);
	bool any_mode =
		wanted == P2P_IOMMU_WANT_ANY || (wanted == P2P_IOMMU_WANT_AUTO && beyond_reach);
	bool may_translate = any_mode || (enum p2p_iommu)wanted == P2P_IOMMU_TRANSLATED;

	EACH(peer, in->peers.active) {
		if (peer->dev->fn->iommu_faults)
			check_faults(in, out, peer->dev, may_translate);
		if (peer->dev->class == P2P_CLASS_GPU && p2p_is_on_grace(in, peer->dev))
			check_grace(in, out, peer->dev);
	}
	check_unlisted_faults(in, out);
	if (!any_mode) {
		check_modes(in, out);
		check_modes_of_nics(in, out);
	}
	EACH(pair, in->pairs)
		if (may_translate)
			check_detour(in, out, pair);
}

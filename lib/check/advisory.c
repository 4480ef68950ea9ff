/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Matches the rows of advisories.yaml against each pair. */

#include "check/advisory.h"
#include "check/checks.h"
#include "check/remedy.h"

static bool version_fits(const struct p2p_versions *range, const char *version)
{
	if (!range->from && !range->before)
		return true;
	return version && (!range->from || p2p_version_compare(version, range->from) >= 0) &&
	       (!range->before || p2p_version_compare(version, range->before) < 0);
}

static bool device_fits(const struct p2p_advisory *advisory, const struct p2p_device *dev)
{
	return p2p_function_in(dev->fn, advisory->ids) &&
	       (!advisory->driver || streq(advisory->driver, dev->fn->driver));
}

static bool profile_is_installed(const struct p2p_inspection *in, const char *profile)
{
	EACH(file, in->policy->files)
		if (strstr(basename(*file), profile))
			return true;
	return false;
}

static bool machine_fits(const struct p2p_inspection *in, const struct p2p_advisory *advisory)
{
	size_t count = 0;

	EACH(peer, in->peers.all)
		count += device_fits(advisory, peer->dev);
	if (!count || (advisory->count && count != advisory->count))
		return false;
	if (advisory->profile && profile_is_installed(in, advisory->profile))
		return false;
	if (advisory->parameters && p2p_kernel_has_parameters(in, advisory->parameters))
		return false;
	return version_fits(&advisory->version, in->host->nvidia_version) &&
	       version_fits(&advisory->kernel, in->host->kernel);
}

static bool is_among(unsigned value, unsigned bits)
{
	return !bits || (bits & 1U << value);
}

static bool pair_fits(const struct p2p_advisory *advisory, const struct p2p_pair *pair,
		      enum p2p_advisory_answer answer)
{
	const struct p2p_family *family = pair->turn ? pair->turn->family : NULL;

	if (!is_among(pair->route, advisory->routes) ||
	    !is_among(pair->relation, advisory->relations) || !is_among(answer, advisory->answers))
		return false;
	if (advisory->root_ports.count &&
	    !p2p_function_in(p2p_device_top(pair->a)->fn, advisory->root_ports))
		return false;
	if (advisory->switch_family && !(family && streq(family->name, advisory->switch_family)))
		return false;
	if (advisory->with_nic)
		return pair->nic && device_fits(advisory, pair->gpu);
	/* It takes only one of two GPUs to spoil a pair. */
	if (advisory->verdict)
		return p2p_pair_is_gpus_of(pair, pair->a->fn->vendor) &&
		       (device_fits(advisory, pair->a) || device_fits(advisory, pair->b));
	return device_fits(advisory, pair->a) && device_fits(advisory, pair->b);
}

enum p2p_verdict p2p_reported_verdict(const struct p2p_inspection *in, const struct p2p_pair *pair,
				      enum p2p_advisory_answer answer)
{
	EACH(advisory, in->inputs.data->advisories)
		if (advisory->verdict && pair_fits(advisory, pair, answer) &&
		    machine_fits(in, advisory))
			return advisory->verdict;
	return P2P_VERDICT_GOOD;
}

static enum p2p_advisory_answer answer_for(const struct p2p_inspection *in,
					   const struct p2p_pair *pair)
{
	enum p2p_nvml_status status = p2p_nvml_status_between(pair->a->fn, pair->b->fn);
	const struct p2p_tested *tested = p2p_tests_of(&in->tests, pair);

	if (p2p_nvml_refusal(status))
		return P2P_ANSWER_REFUSED;
	if (status == P2P_NVML_UNKNOWN && tested && !tested->is_stale &&
	    tested->transfer->result == P2P_RESULT_REFUSED)
		return P2P_ANSWER_REFUSED;
	/* With ForceP2P set, even the stock driver says yes. */
	if (status == P2P_NVML_UNKNOWN || (status == P2P_NVML_PCIE && in->host->nvidia_p2p_forced))
		return P2P_ANSWER_NONE;
	return P2P_ANSWER_GRANTED;
}

static struct p2p_remedy remedy_of(const struct p2p_inspection *in,
				   const struct p2p_advisory *advisory)
{
	struct p2p_remedy remedy = { .text = advisory->remedy };

	if (advisory->profile)
		remedy = p2p_remedy_profile(in, advisory->remedy, advisory->profile, "");
	else if (advisory->source)
		remedy.text = TEXT(in, "%s Source: %s", advisory->remedy, advisory->source);
	if (advisory->verdict == P2P_VERDICT_REFUSED)
		remedy.kind = P2P_REMEDY_NO_CURE;
	/* The cure for an unsafe driver is another driver. */
	remedy.needs_reboot = advisory->verdict == P2P_VERDICT_UNSAFE;
	remedy.is_offer = advisory->profile;
	remedy.parameters = advisory->parameters;
	remedy.along_with = advisory->along_with;
	return remedy;
}

static struct p2p_remedy without_profile(struct p2p_remedy remedy)
{
	remedy.text = "A shipped profile has them, but it also requires IOMMU passthrough.";
	remedy.command = NULL;
	remedy.is_offer = false;
	return remedy;
}

/* `has_verdict` says for each pair whether an earlier advisory has given it a verdict. */
static void check_advisory(const struct p2p_inspection *in, struct p2p_findings *out,
			   const struct p2p_advisory *advisory, bool *has_verdict)
{
	struct p2p_remedy remedy = remedy_of(in, advisory);
	struct p2p_finding_kind *kind = p2p_alloc(in->arena, 1, sizeof(*kind));

	if (!kind)
		return;
	*kind = (struct p2p_finding_kind){ advisory->code, P2P_CHECK_ADVISORY,
					   advisory->warn ? P2P_WARN : P2P_INFO, P2P_SCOPE_PCIE,
					   advisory->verdict };
	for (size_t i = 0; i < in->pairs.count; i++) {
		const struct p2p_pair *pair = &in->pairs.items[i];
		enum p2p_advisory_answer answer = answer_for(in, pair);

		if (!pair_fits(advisory, pair, answer) || (advisory->verdict && has_verdict[i]))
			continue;
		if (advisory->verdict)
			has_verdict[i] = true;

		struct p2p_finding finding = FINDING_OF(
			kind, ABOUT_PAIR(pair), .unconfirmed = answer != P2P_ANSWER_REFUSED,
			.between_unlike =
				!device_fits(advisory, pair->a) || !device_fits(advisory, pair->b),
			.summary = advisory->text, .remedy = remedy);
		/* A profile asks for passthrough. Some cards have P2P only with translation. */
		if (advisory->profile && pair->translated)
			finding.remedy = without_profile(remedy);
		/* Reports of the stock driver's refusals do not hold once those are overridden. */
		if (finding.unconfirmed && finding.effect == P2P_VERDICT_REFUSED &&
		    pair->a->fn->vendor == P2P_VENDOR_NVIDIA && in->host->nvidia_p2p_forced) {
			finding.severity = P2P_INFO;
			finding.effect = P2P_VERDICT_UNKNOWN;
			finding.reason =
				"NVIDIA's driver is set to force P2P, which its stock form does not offer on these cards";
		}
		p2p_findings_add(out, finding);
	}
}

void p2p_check_advisory(const struct p2p_inspection *in, struct p2p_findings *out)
{
	bool *has_verdict = p2p_alloc(in->arena, in->pairs.count, sizeof(bool));

	EACH(advisory, in->inputs.data->advisories)
		if (has_verdict && machine_fits(in, advisory))
			check_advisory(in, out, advisory, has_verdict);
}

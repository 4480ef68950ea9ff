/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What went wrong in a job, by its log. */

#include <inttypes.h>

#include "check/checks.h"
#include "check/job.h"

/* A job's first few collectives only set it up, and may be too small to cross every path. */
#define EARLY_COLLECTIVES 10

const struct p2p_pair *p2p_job_find_pair(const struct p2p_inspection *in,
					 const struct p2p_log_host *host,
					 const struct p2p_log_pair *logged)
{
	if (!host->is_this_machine)
		return NULL;
	EACH(pair, in->pairs)
		if (pair->a->address == logged->a && pair->b->address == logged->b)
			return pair;
	return NULL;
}

static enum p2p_job_use use_on(const struct p2p_log_host *host, const struct p2p_pair *pair)
{
	if (!host->is_this_machine || !p2p_addresses_have(host->gpus, pair->a->address) ||
	    !p2p_addresses_have(host->gpus, pair->b->address))
		return P2P_JOB_USE_NONE;
	EACH(logged, host->connections)
		if (logged->a == pair->a->address && logged->b == pair->b->address)
			return logged->transport >= P2P_VIA_MIXED ? P2P_JOB_USE_P2P
								  : P2P_JOB_USE_WITHOUT_P2P;
	return host->connections.count ? P2P_JOB_USE_UNLOGGED : P2P_JOB_USE_LIKELY;
}

enum p2p_job_use p2p_job_use_of(const struct p2p_job_log *job, const struct p2p_pair *pair)
{
	enum p2p_job_use use = P2P_JOB_USE_NONE;

	EACH(host, job->hosts) {
		enum p2p_job_use here = use_on(host, pair);

		use = MAX(use, here);
	}
	return use;
}

static bool may_have_used_p2p(const struct p2p_job_log *job)
{
	return !job->transport || job->transport >= P2P_VIA_MIXED;
}

bool p2p_job_has_unplaced_p2p(const struct p2p_inspection *in)
{
	const struct p2p_job_log *job = in->snap->facts->job;
	bool is_placed = false;

	EACH(host, job->hosts) {
		bool is_only_host = job->hosts.count == 1 && !job->spans_hosts;
		uint64_t ranks = is_only_host ? MAX(job->ranks, 2) : host->ranks;

		is_placed |= host->is_this_machine && host->gpus.count >= ranks;
		EACH(logged, host->connections)
			if (logged->transport >= P2P_VIA_MIXED &&
			    p2p_log_gpu_is_numbered(logged->b))
				return true;
	}
	return !is_placed && may_have_used_p2p(job);
}

void p2p_job_blame_pairs(const struct p2p_inspection *in, struct p2p_findings *out,
			 struct p2p_finding finding)
{
	const struct p2p_job_log *job = in->snap->facts->job;
	struct p2p_finding doubt = finding;
	size_t before = out->count;

	doubt.effect = P2P_VERDICT_UNKNOWN;
	EACH(pair, in->pairs) {
		enum p2p_job_use use = p2p_job_use_of(job, pair);

		if (use >= P2P_JOB_USE_LIKELY)
			p2p_findings_add_for_pair(out, finding, pair);
		else if (use == P2P_JOB_USE_UNLOGGED && may_have_used_p2p(job))
			p2p_findings_add_for_pair(out, doubt, pair);
	}
	if (p2p_job_has_unplaced_p2p(in)) {
		p2p_findings_add(out, doubt);
	} else if (job->uses_gpudirect) {
		doubt.scope = P2P_SCOPE_RDMA;
		p2p_findings_add(out, doubt);
	} else if (out->count == before) {
		finding.effect = P2P_VERDICT_GOOD;
		p2p_findings_add(out, finding);
	}
}

/* With the machine at hand, the other checks have looked for the usual causes. */
static const char *advise_on_lost_writes(const struct p2p_inspection *in,
					 const struct p2p_job_log *job)
{
	const char *causes =
		"The usual causes are a translating IOMMU, which iommu=pt ends; ACS; and a driver that wrongly claims P2P. On the machine, 'sudo p2pctl check' finds these. ";

	return TEXT(
		in,
		"%s'sudo p2pctl test' checks every byte, and finds the settings that help. By hand, try %sNCCL_PROTO=Simple, and last NCCL_P2P_DISABLE=1.",
		p2p_source_provides(in, P2P_PROVIDES_TREE) ? "" : causes,
		job->uses_gpudirect ? "NCCL_NET_GDR_LEVEL=LOC, " : "");
}

static bool wrote_to_peers(const struct p2p_job_log *job)
{
	return may_have_used_p2p(job) || job->uses_gpudirect;
}

/* Returns whether any was fatal. Those about unused P2P belong to the check of paths. */
static bool report_messages(const struct p2p_inspection *in, const struct p2p_job_log *job,
			    struct p2p_findings *out)
{
	bool has_fatal = false;

	EACH(message, job->messages) {
		bool is_fatal = message->meaning >= P2P_LOG_FATAL;
		struct p2p_finding finding =
			FINDING_OF(is_fatal ? KIND(JOB_ERROR) : KIND(JOB_NOTE),
				   .summary = TEXT(in, "The log says '%s'. %s", message->quote,
						   message->cause),
				   .remedy.text = message->cure);

		/* A capture shows what a hint can only suggest. */
		if (message->meaning == P2P_LOG_HINT && !job->has_results &&
		    !p2p_source_provides(in, P2P_PROVIDES_TREE))
			finding.kind = KIND(JOB_HANG);
		if (message->meaning == P2P_LOG_FATAL_P2P) {
			finding.effect = P2P_VERDICT_UNKNOWN;
			p2p_job_blame_pairs(in, out, finding);
		} else if (message->meaning != P2P_LOG_NO_P2P) {
			p2p_findings_add(out, finding);
		}
		has_fatal |= is_fatal;
	}
	return has_fatal;
}

static void report_unknown_failure(const struct p2p_inspection *in, const struct p2p_job_log *job,
				   struct p2p_findings *out)
{
	const char *test =
		"'sudo p2pctl test', with --image for a container, runs the library by itself, and finds the settings that help. If the job runs with NCCL_P2P_DISABLE=1, the fault lies in P2P.";

	if (job->warning)
		FINDING(out, KIND(JOB_ERROR),
			.summary =
				TEXT(in, "The job failed, for a cause that is not known here: %s",
				     job->warning),
			.remedy.text = test);
	else
		FINDING(out, KIND(JOB_ERROR),
			.summary = "The job failed, and this log does not say why",
			.remedy.text = TEXT(
				in, "Run it with NCCL_DEBUG=INFO, and look for 'NCCL WARN'. %s",
				test));
}

static void report_timeout(const struct p2p_inspection *in, const struct p2p_job_log *job,
			   struct p2p_findings *out)
{
	const char *ranks =
		"Check that every rank reaches the same collectives with the same sizes, and look for one that crashed or is slow.";

	if (!wrote_to_peers(job))
		FINDING(out, KIND(JOB_HANG),
			.summary = "A collective timed out, in a job that used no P2P",
			.remedy.text = ranks);
	else if (job->timed_out_at > EARLY_COLLECTIVES)
		FINDING(out, KIND(JOB_HANG),
			.summary = TEXT(in,
					"A collective timed out after %" PRIu64
					" others, so the program is a likelier cause than the path",
					job->timed_out_at - 1),
			.remedy.text = TEXT(
				in, "%s If NCCL_P2P_DISABLE=1 ends it, run 'sudo p2pctl test'.",
				ranks));
	else
		p2p_job_blame_pairs(
			in, out,
			FINDING_OF(KIND(JOB_HANG), .effect = P2P_VERDICT_UNKNOWN,
				   .summary = TEXT(in, "%s timed out, as when peer writes are lost",
						   job->timed_out_at
							   ? "One of the job's first collectives"
							   : "A collective"),
				   .remedy.text = TEXT(in, "%s %s", advise_on_lost_writes(in, job),
						       ranks)));
}

static void report_wrong_results(const struct p2p_inspection *in, const struct p2p_job_log *job,
				 struct p2p_findings *out)
{
	const char *remedy = advise_on_lost_writes(in, job);

	if (!wrote_to_peers(job))
		remedy =
			"It used no P2P. Test each GPU and its link alone, as with 'sudo p2pctl test gpu0', and the host's memory.";
	p2p_job_blame_pairs(in, out,
			    FINDING_OF(KIND(JOB_CORRUPT), .effect = P2P_VERDICT_UNSAFE,
				       .summary = "The benchmark got wrong results",
				       .remedy.text = remedy));
}

/* A job that hangs and one that runs well both fall silent after their connections are made. */
static void report_silence(const struct p2p_inspection *in, const struct p2p_job_log *job,
			   struct p2p_findings *out)
{
	const char *advice = TEXT(in, "If the job hangs, peer writes may be lost. %s",
				  advise_on_lost_writes(in, job));
	struct p2p_finding finding =
		FINDING_OF(KIND(JOB_HANG), .severity = P2P_INFO,
			   .summary = "The log does not show whether data arrived",
			   .remedy = { .text = advice, .is_offer = true });

	if (!job->transport) {
		finding.summary =
			"The log shows neither the paths between the GPUs, nor whether data arrived";
		finding.remedy.text = TEXT(
			in, "For the paths, give all that the job prints under NCCL_DEBUG=INFO. %s",
			advice);
	}
	if (job->library && wrote_to_peers(job))
		p2p_findings_add(out, finding);
}

void p2p_check_job(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_job_log *job = in->snap->facts->job;

	if (!job)
		return;

	/* When one rank fails, the others time out. PyTorch calls that an NCCL error too. */
	bool has_known_cause = report_messages(in, job, out);
	if (job->has_wrong_results)
		report_wrong_results(in, job, out);
	if (has_known_cause)
		return;
	if (job->has_timed_out)
		report_timeout(in, job, out);
	else if (job->has_failed)
		report_unknown_failure(in, job, out);
	else if (!job->has_results)
		report_silence(in, job, out);
	if (job->warning && !job->has_failed)
		FINDING(out, KIND(JOB_ERROR), .severity = job->has_results ? P2P_INFO : P2P_WARN,
			.summary = TEXT(in, "The library warned: %s", job->warning),
			.remedy.text =
				"That warning is not known here. If the job failed, it is the likely cause.");
}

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

static bool is_suspect(const struct p2p_log_host *host, const struct p2p_pair *pair)
{
	if (!host->is_this_machine)
		return false;
	EACH(logged, host->connections)
		if (logged->a == pair->a->address && logged->b == pair->b->address)
			return logged->transport >= P2P_VIA_MIXED;
	return !host->connections.count && p2p_addresses_have(host->gpus, pair->a->address) &&
	       p2p_addresses_have(host->gpus, pair->b->address);
}

struct p2p_traced_pairs p2p_job_suspect_pairs(const struct p2p_inspection *in)
{
	struct p2p_traced_pairs pairs = {};

	EACH(pair, in->pairs)
		EACH(host, in->snap->facts->job->hosts)
			if (is_suspect(host, pair)) {
				P2P_APPEND(in->arena, pairs, pair);
				break;
			}
	return pairs;
}

static bool may_have_used_p2p(const struct p2p_job_log *job)
{
	return !job->transport || job->transport >= P2P_VIA_MIXED;
}

static bool names_gpus_of_this_machine(const struct p2p_job_log *job)
{
	EACH(host, job->hosts)
		if (host->is_this_machine)
			return true;
	return false;
}

void p2p_job_blame_pairs(const struct p2p_inspection *in, struct p2p_findings *out,
			 struct p2p_finding finding, enum p2p_verdict effect)
{
	const struct p2p_job_log *job = in->snap->facts->job;
	const struct p2p_traced_pairs pairs = p2p_job_suspect_pairs(in);

	/* If the log does not say which GPUs it was, none of them can be called good. */
	if (!pairs.count && may_have_used_p2p(job) && !names_gpus_of_this_machine(job))
		finding.effect = P2P_VERDICT_UNKNOWN;
	if (!pairs.count)
		p2p_findings_add(out, finding);
	finding.effect = effect;
	EACH(pair, pairs)
		p2p_findings_add_for_pair(out, finding, *pair);
}

/* Returns whether any was fatal. Those about unused P2P belong to the check of paths. */
static bool report_messages(const struct p2p_inspection *in, const struct p2p_job_log *job,
			    struct p2p_findings *out)
{
	bool has_fatal = false;

	EACH(message, job->messages) {
		bool is_fatal = message->meaning == P2P_LOG_FATAL;
		const struct p2p_finding_kind *kind = is_fatal ? KIND(JOB_ERROR) : KIND(JOB_NOTE);

		/* A capture shows what a hint can only suggest. */
		if (message->meaning == P2P_LOG_HINT && !job->has_results &&
		    !p2p_source_provides(in, P2P_PROVIDES_TREE))
			kind = KIND(JOB_HANG);
		if (message->meaning != P2P_LOG_NO_P2P)
			FINDING(out, kind, .severity = is_fatal ? P2P_FAIL : P2P_INFO,
				.summary = TEXT(in, "The log says '%s'. %s", message->quote,
						message->cause),
				.remedy.text = message->cure);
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

	if (job->collectives_before_timeout >= EARLY_COLLECTIVES)
		FINDING(out, KIND(JOB_HANG),
			.summary = TEXT(in,
					"A collective timed out after %" PRIu64
					" others, so the program is a likelier cause than the path",
					job->collectives_before_timeout),
			.remedy.text = TEXT(
				in, "%s If NCCL_P2P_DISABLE=1 ends it, run 'sudo p2pctl test'.",
				ranks));
	else if (!may_have_used_p2p(job))
		FINDING(out, KIND(JOB_HANG),
			.summary = "A collective timed out, in a job that used no P2P",
			.remedy.text = ranks);
	else
		p2p_job_blame_pairs(
			in, out,
			FINDING_OF(
				KIND(JOB_HANG),
				.summary =
					"One of the job's first collectives timed out, as when peer writes are lost",
				.remedy.text = P2P_ADVICE_LOST_WRITES),
			P2P_VERDICT_UNKNOWN);
}

static void report_wrong_results(const struct p2p_inspection *in, const struct p2p_job_log *job,
				 struct p2p_findings *out)
{
	const char *remedy = P2P_ADVICE_LOST_WRITES;

	if (!may_have_used_p2p(job))
		remedy =
			"It used no P2P. Test each GPU and its link alone, as with 'sudo p2pctl test gpu0', and the host's memory.";
	p2p_job_blame_pairs(in, out,
			    FINDING_OF(KIND(JOB_CORRUPT),
				       .summary = "The benchmark got wrong results",
				       .remedy.text = remedy),
			    P2P_VERDICT_UNSAFE);
}

/* A job that hangs and one that runs well both fall silent after their connections are made. */
static void report_silence(const struct p2p_inspection *in, const struct p2p_job_log *job,
			   struct p2p_findings *out)
{
	const char *advice = "If the job hangs, peer writes may be lost. " P2P_ADVICE_LOST_WRITES;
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
	if (job->library && may_have_used_p2p(job))
		p2p_findings_add(out, finding);
}

void p2p_check_job(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_job_log *job = in->snap->facts->job;

	if (!job)
		return;

	/* When one rank fails, the others time out. PyTorch calls a timeout an error of NCCL too.
	 */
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
		FINDING(out, KIND(JOB_NOTE),
			.summary = TEXT(in, "The library warned: %s", job->warning),
			.remedy.text = "If the job runs, nothing is needed.");
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Whether a job took the path that the machine offers, and if not, why. */

#include "check/checks.h"
#include "check/job.h"
#include "model/library.h"

static const struct p2p_log_message *find_reason(const struct p2p_job_log *job)
{
	EACH(message, job->messages)
		if (message->meaning == P2P_LOG_NO_P2P)
			return message;
	return NULL;
}

static const char *way_of(enum p2p_job_transport transport)
{
	if (transport == P2P_VIA_MIXED)
		return "partly without P2P";
	return transport == P2P_VIA_NET ? "through the network" : "through host memory";
}

static struct p2p_finding no_p2p(const struct p2p_inspection *in, enum p2p_job_transport transport,
				 const char *cause, const char *cure)
{
	return FINDING_OF(KIND(JOB_NO_P2P),
			  .summary =
				  TEXT(in, "The job's data went %s. %s", way_of(transport), cause),
			  .remedy = { .text = cure, .is_offer = true });
}

/* `pair` is NULL if the machine is not known. */
static struct p2p_finding explain_by_log(const struct p2p_inspection *in,
					 const struct p2p_job_log *job,
					 enum p2p_job_transport transport,
					 const struct p2p_pair *pair)
{
	const struct p2p_log_message *reason = find_reason(job);

	if (reason)
		return no_p2p(in, transport, reason->cause, reason->cure);
	if (transport == P2P_VIA_NET)
		return no_p2p(
			in, transport,
			"The ranks may not share /dev/shm, or the library took their NICs to be faster",
			"Run the ranks in one container, or give each --ipc host. Unset NCCL_SHM_DISABLE. NCCL_NET_DISABLE_INTRA=1 keeps it off the NICs.");
	if (pair)
		return no_p2p(
			in, transport,
			"The log gives no reason, and the library's default allows P2P here",
			"See whether the job's container or guest hides the PCI tree, or sets NCCL_TOPO_FILE. 'sudo p2pctl test --image IMAGE' asks the same library.");
	return no_p2p(
		in, transport,
		"The log gives no reason, as when the route crosses the CPU, or the driver refuses P2P",
		"On the machine, 'sudo p2pctl check' says which it is. Across the CPU, NCCL_P2P_LEVEL=SYS turns P2P on, and 'sudo p2pctl test' shows whether that is safe and pays.");
}

static bool is_p2p_by_default(const struct p2p_inspection *in, struct p2p_library_job setup,
			      const struct p2p_pair *pair)
{
	return p2p_pair_level(pair) <= p2p_default_level(in->host, pair->a, setup);
}

static struct p2p_finding explain(const struct p2p_inspection *in, const struct p2p_job_log *job,
				  struct p2p_library_job setup, enum p2p_job_transport transport,
				  const struct p2p_pair *pair)
{
	enum p2p_level asked = p2p_level_parse(job->library, job->p2p_disable, job->p2p_level);
	enum p2p_level needed = p2p_pair_level(pair);
	const char *setting = p2p_level_assignment(job->library, needed);

	if (find_reason(job) || transport == P2P_VIA_NET)
		return explain_by_log(in, job, transport, pair);
	if (asked && needed > asked)
		return no_p2p(in, transport,
			      TEXT(in, "It ran with NCCL_P2P_LEVEL=%s, and this route is farther",
				   job->p2p_level),
			      TEXT(in, "To use P2P, set %s.", setting));
	if (is_p2p_by_default(in, setup, pair))
		return explain_by_log(in, job, transport, pair);
	if (!asked)
		return no_p2p(
			in, transport,
			TEXT(in, "By default %s uses no P2P across the CPU in such a job",
			     p2p_library_title(job->library)),
			TEXT(in,
			     "That is often no slower. 'sudo p2pctl test' shows whether %s pays.",
			     setting));
	if (p2p_level_may_be_ignored(in->host, pair->a, setup))
		return no_p2p(
			in, transport,
			TEXT(in, "It seems to have ignored NCCL_P2P_LEVEL=%s", job->p2p_level),
			P2P_LEVEL_IS_IGNORED " Put the cards behind one switch, or use RCCL 2.21.");
	return explain_by_log(in, job, transport, pair);
}

static struct p2p_finding judge_connection(const struct p2p_inspection *in,
					   const struct p2p_log_host *host,
					   const struct p2p_log_pair *logged,
					   const struct p2p_pair *pair)
{
	const struct p2p_job_log *job = in->snap->facts->job;
	const struct p2p_library_job setup = { job->library, job->version,
					       host->ranks ?: host->gpus.count };

	if (logged->transport == P2P_VIA_P2P)
		return FINDING_OF(
			KIND(JOB_PATH),
			.summary = "The job used P2P, which is the path that the machine offers",
			.remedy.text = "Nothing is needed.");

	struct p2p_finding finding = explain(in, job, setup, logged->transport, pair);

	/* It stays a warning only if the machine offers P2P, which the judge knows. */
	if (is_p2p_by_default(in, setup, pair))
		finding.severity = P2P_WARN;
	return finding;
}

/* Hosts of one kind have their GPUs at the same addresses. Containers on one host do not. */
static bool seem_to_be_containers(const struct p2p_job_log *job)
{
	EACH(host, job->hosts) {
		if (!host->gpus.count)
			return false;
		for (const struct p2p_log_host *other = job->hosts.items; other < host; other++)
			EACH(gpu, host->gpus)
				if (p2p_addresses_have(other->gpus, *gpu))
					return false;
	}
	return job->hosts.count > 1;
}

static void check_between_hosts(const struct p2p_inspection *in, const struct p2p_job_log *job,
				struct p2p_findings *out)
{
	bool are_all_here = true;

	EACH(host, job->hosts)
		are_all_here &= host->is_this_machine;
	if (seem_to_be_containers(job)) {
		struct p2p_finding finding = no_p2p(
			in, P2P_VIA_NET,
			"Its ranks have several host names, but may be containers on one machine",
			"If so, run them in one container, or give each --uts host --ipc host; for ROCm, also --network host --pid host.");

		finding.severity = are_all_here ? P2P_WARN : P2P_INFO;
		p2p_findings_add(out, finding);
	} else if (job->lacks_gpudirect) {
		FINDING(out, KIND(JOB_NO_P2P),
			.summary =
				"Between hosts, the job's data went through host memory, with no GPUDirect RDMA",
			.remedy.text =
				"On each host, 'sudo p2pctl check' judges the paths to the NICs, and 'p2pctl env' has the settings.",
			.remedy.is_offer = true);
	}
}

/* Like hosts give like findings, which need not be repeated. */
static bool is_checked(struct p2p_findings findings, const struct p2p_pair *pair)
{
	EACH(finding, findings)
		if (finding->pair == pair)
			return true;
	return false;
}

void p2p_check_job_paths(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_job_log *job = in->snap->facts->job;
	struct p2p_findings found = { in->arena };
	enum p2p_job_transport unplaced = P2P_VIA_UNKNOWN;

	if (!job)
		return;
	EACH(host, job->hosts)
		EACH(logged, host->connections) {
			const struct p2p_pair *pair = p2p_job_find_pair(in, host, logged);

			if (pair && (logged->transport != P2P_VIA_P2P || !is_checked(found, pair)))
				p2p_findings_add_for_pair(
					&found, judge_connection(in, host, logged, pair), pair);
			else if (!pair && logged->transport != P2P_VIA_P2P)
				unplaced = logged->transport;
		}
	EACH(finding, found)
		p2p_findings_add(out, *finding);
	if (unplaced || (!job->transport && find_reason(job)))
		p2p_findings_add(out, explain_by_log(in, job, unplaced, NULL));
	else if (job->transport == P2P_VIA_P2P &&
		 p2p_level_parse(job->library, job->p2p_disable, job->p2p_level) == P2P_LEVEL_LOC)
		FINDING(out, KIND(JOB_PATH),
			.summary = "The job used P2P, although it was turned off",
			.remedy = {
				.text = "Set the variable for every rank. " P2P_LEVEL_IS_IGNORED,
				.is_offer = true });
	if (job->spans_hosts)
		check_between_hosts(in, job, out);
}

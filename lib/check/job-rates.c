/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A benchmark's rates, against the ceilings of their routes. */

#include "check/checks.h"
#include "check/job.h"

/* In percent: of the ceiling, and of the same copy through host memory. */
#define SHARE_IMPOSSIBLE 110U
#define SHARE_OF_HOST_COPY 75U
#define SHARE_SLOW_WITHOUT_P2P 10U

static const char *advise_on_slowness(const struct p2p_inspection *in)
{
	const char *causes =
		"The usual causes are ACS, a translating IOMMU, a small BAR and a poor link. On the machine, 'sudo p2pctl check' finds these. ";

	return TEXT(in, "%s'sudo p2pctl test' names a link that is slow under load.",
		    p2p_source_provides(in, P2P_PROVIDES_TREE) ? "" : causes);
}

static double gb(uint64_t mb_per_s)
{
	return (double)mb_per_s / 1000;
}

/* 0 if none is known, or another link may carry the data. */
static uint64_t ceiling_of(const struct p2p_pair *pair)
{
	return pair->transport == P2P_TRANSPORT_PCIE && !pair->link_may_be_hidden ? pair->ceiling
										  : 0;
}

static const char *describe_rate(const struct p2p_inspection *in, const char *what,
				 uint64_t mb_per_s, uint64_t ceiling)
{
	if (!ceiling)
		return TEXT(in, "%s %.1f GB/s", what, gb(mb_per_s));
	return TEXT(in, "%s %.1f GB/s, which is %u%% of a ceiling of %.1f GB/s", what, gb(mb_per_s),
		    (unsigned)(100 * mb_per_s / ceiling), gb(ceiling));
}

/* `ceiling` is not 0. */
static struct p2p_finding judge_rate(const struct p2p_inspection *in, const char *what,
				     uint64_t mb_per_s, uint64_t ceiling, unsigned slow_share)
{
	uint64_t share = 100 * mb_per_s / ceiling;
	const char *summary = describe_rate(in, what, mb_per_s, ceiling);

	if (share > SHARE_IMPOSSIBLE)
		return FINDING_OF(
			KIND(JOB_CORRUPT), .severity = P2P_WARN, .effect = P2P_VERDICT_UNKNOWN,
			.summary = TEXT(in, "%s, so the data cannot have moved", summary),
			.remedy.text =
				"A driver that wrongly claims P2P gives such rates. 'sudo p2pctl test' checks every byte.");
	if (share < slow_share)
		return FINDING_OF(KIND(JOB_SLOW), .effect = P2P_VERDICT_DEGRADED,
				  .summary = summary, .remedy.text = advise_on_slowness(in));
	return FINDING_OF(KIND(JOB_PATH), .summary = summary, .remedy.text = "Nothing is needed.");
}

/* A ring goes at the pace of its slowest step. A log that places no GPU may have used any. */
static uint64_t ceiling_of_job(const struct p2p_inspection *in, const struct p2p_job_log *job)
{
	bool is_unplaced = p2p_job_has_unplaced_p2p(in);
	uint64_t ceiling = UINT64_MAX;

	if (job->hosts.count > 1 || job->spans_hosts)
		return 0;
	EACH(pair, in->pairs)
		if (p2p_pair_is_gpus(pair) &&
		    (is_unplaced || p2p_job_use_of(job, pair) >= P2P_JOB_USE_WITHOUT_P2P))
			ceiling = MIN(ceiling, ceiling_of(pair));
	return ceiling == UINT64_MAX ? 0 : ceiling;
}

static void check_collective(const struct p2p_inspection *in, const struct p2p_job_log *job,
			     struct p2p_findings *out)
{
	const char *what = "The benchmark's best bus bandwidth was";
	uint64_t ceiling = ceiling_of_job(in, job);
	bool is_all_p2p = job->transport == P2P_VIA_P2P;

	/* Faster than the slowest pair only shows that the job had others. */
	if (job->bus_mb_per_s > ceiling && in->pairs.count > 1 && p2p_job_has_unplaced_p2p(in))
		ceiling = 0;
	if (!ceiling) {
		FINDING(out, KIND(JOB_PATH),
			.summary = describe_rate(in, what, job->bus_mb_per_s, 0),
			.remedy.text =
				"A ceiling is known only over PCIe, on one host whose capture is given.");
		return;
	}

	struct p2p_finding finding =
		judge_rate(in, what, job->bus_mb_per_s, ceiling,
			   is_all_p2p || !job->transport ? P2P_SHARE_SLOW_FOR_COLLECTIVES
							 : SHARE_SLOW_WITHOUT_P2P);

	/* What may have gone through host memory does not show that P2P is slow. */
	if (!is_all_p2p)
		finding.effect = MIN(finding.effect, P2P_VERDICT_UNKNOWN);
	if (finding.effect)
		p2p_job_blame_pairs(in, out, finding);
	else
		p2p_findings_add(out, finding);
}

/* The copies that have no finding of their own. */
struct tally {
	size_t refused, slow;
	bool has_unplaced; /* so a slow one could be any pair */
	const struct p2p_log_pair *slowest, *slowest_beside_host; /* among those with P2P */
	uint64_t ceiling;                                         /* of the slowest, or 0 */
};

static void tally_add(struct tally *tally, const struct p2p_log_pair *copy, uint64_t ceiling)
{
	tally->refused += copy->transport == P2P_VIA_SHM;
	if (copy->transport == P2P_VIA_SHM || !copy->mb_per_s)
		return;
	if (!tally->slowest || copy->mb_per_s < tally->slowest->mb_per_s) {
		tally->slowest = copy;
		tally->ceiling = ceiling;
	}
	if (100 * copy->mb_per_s >= SHARE_OF_HOST_COPY * copy->host_mb_per_s)
		return;
	tally->slow++;
	if (!tally->slowest_beside_host || copy->mb_per_s < tally->slowest_beside_host->mb_per_s)
		tally->slowest_beside_host = copy;
}

static void report_tally(const struct p2p_inspection *in, const struct tally *tally,
			 struct p2p_findings *out)
{
	const struct p2p_log_pair *worst = tally->slowest_beside_host;

	if (tally->refused)
		FINDING(out, KIND(JOB_NO_P2P),
			.summary = TEXT(
				in,
				"The benchmark was refused P2P for %zu pair%s, and copied through host memory",
				tally->refused, plural(tally->refused)),
			.remedy.text =
				"On the machine, 'sudo p2pctl check' says why. NVIDIA's stock driver offers none over PCIe on GeForce 30 and later cards.",
			.remedy.is_offer = true);
	if (worst)
		FINDING(out, KIND(JOB_SLOW),
			.effect = tally->has_unplaced ? P2P_VERDICT_UNKNOWN : P2P_VERDICT_GOOD,
			.summary = TEXT(
				in,
				"For %zu pair%s, peer copies were slower than copies through host memory: at worst %.1f against %.1f GB/s",
				tally->slow, plural(tally->slow), gb(worst->mb_per_s),
				gb(worst->host_mb_per_s)),
			.remedy.text = advise_on_slowness(in));
	else if (tally->slowest)
		FINDING(out, KIND(JOB_PATH),
			.summary = describe_rate(in, "The benchmark's slowest peer copy ran at",
						 tally->slowest->mb_per_s, tally->ceiling),
			.remedy.text =
				"It does not check that the data arrives. 'sudo p2pctl test' does.");
}

static void check_copy(const struct p2p_inspection *in, const struct p2p_log_pair *copy,
		       const struct p2p_pair *pair, struct tally *tally, struct p2p_findings *out)
{
	uint64_t ceiling = ceiling_of(pair);

	if (copy->transport == P2P_VIA_SHM) {
		FINDING(out, KIND(JOB_NO_P2P), ABOUT_PAIR(pair), .severity = P2P_WARN,
			.effect = P2P_VERDICT_UNKNOWN,
			.summary = "The benchmark was refused P2P, and copied through host memory",
			.remedy.text = "'sudo p2pctl check' on the machine asks the driver why.");
		return;
	}
	if (copy->mb_per_s && ceiling) {
		const struct p2p_finding finding =
			judge_rate(in, "The benchmark's peer copies ran at", copy->mb_per_s,
				   ceiling, P2P_SHARE_SLOW);

		if (finding.effect) {
			p2p_findings_add_for_pair(out, finding, pair);
			return;
		}
	}
	tally_add(tally, copy, ceiling);
}

void p2p_check_job_rates(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_job_log *job = in->snap->facts->job;
	struct tally tally = {};

	if (!job)
		return;
	if (job->bus_mb_per_s)
		check_collective(in, job, out);
	EACH(host, job->hosts)
		EACH(copy, host->copies) {
			const struct p2p_pair *pair = p2p_job_find_pair(in, host, copy);

			tally.has_unplaced |= !pair;
			if (pair)
				check_copy(in, copy, pair, &tally, out);
			else
				tally_add(&tally, copy, 0);
		}
	report_tally(in, &tally, out);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The judge's output: what each finding means on this machine, and what each pair will get. */

#include "check/finding.h"
#include "check/inspection.h"

/* The members override the finding's own. */
struct p2p_judged_finding {
	const struct p2p_finding *finding;
	const char *summary;
	const struct p2p_remedy *remedy;
	enum p2p_severity severity;
	enum p2p_verdict effect;
	bool provisional; /* it may go away by itself, and is not worth logging yet */
	bool ignored;     /* the policy accepts it */
	bool decides;     /* it is the cause of the verdict that sums the machine up */
};

struct p2p_judged_findings {
	struct p2p_judged_finding *items;
	size_t count;
};

/* What the owner of one pair will get. */
struct p2p_judgement {
	enum p2p_verdict verdict; /* the worst effect among the findings that bear on the pair */
	const struct p2p_finding *cause; /* the finding that decides the verdict; NULL if good */
	const char *reason;              /* one sentence */
	const char *hazard;      /* why a transfer is unsafe, even if it is refused too; or NULL */
	bool spares_library;     /* there is a hazard, but NCCL and RCCL avoid all of its causes */
	const char *environment; /* from p2p_library_environment() */
	bool works;              /* a transfer has shown it */
};

/* The verdicts of the pairs of peers, or of the paths to NICs. */
struct p2p_tally {
	size_t total, working;
	size_t of[P2P_VERDICT_REFUSED + 1];
	enum p2p_verdict verdict; /* the one that sums them up */
};

struct p2p_results {
	struct p2p_judged_findings findings;    /* worst first */
	const struct p2p_judgement *judgements; /* one for each of the inspection's pairs */
	struct p2p_tally pairs, paths;
};

/* Whether the pair is refused because the two are different cards. */
static inline bool p2p_judgement_is_of_unlike(const struct p2p_judgement *judgement)
{
	return judgement->verdict == P2P_VERDICT_REFUSED && judgement->cause->between_unlike;
}

static inline bool p2p_judgement_has_no_cure(const struct p2p_judgement *judgement)
{
	return judgement->verdict == P2P_VERDICT_REFUSED &&
	       judgement->cause->remedy.kind == P2P_REMEDY_NO_CURE;
}

/* Whether P2P is refused or unsafe, so that nobody should be advised to try it. */
static inline bool p2p_judgement_rules_out(const struct p2p_judgement *judgement)
{
	return judgement->verdict >= P2P_VERDICT_UNSAFE;
}

static inline enum p2p_severity p2p_results_state(const struct p2p_results *results)
{
	return results->findings.count ? results->findings.items[0].severity : P2P_INFO;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What a check reports. Nothing changes a finding once it has been added. */

#include "model/kinds.h"
#include "model/route.h"

enum p2p_remedy_kind {
	P2P_REMEDY_BY_HAND,
	P2P_REMEDY_PARAMETERS, /* add `parameters` to the kernel command line, or correct it */
	P2P_REMEDY_REBOOT,     /* `p2pctl fix` has changed the kernel command line already */
	P2P_REMEDY_OPEN_PORTS, /* start the daemon, with a rule for any of `ports` that lacks one */
	P2P_REMEDY_PREPARE,    /* run `p2pctl fix --prepare`, or reboot after it */
	P2P_REMEDY_TEST,       /* run `p2pctl test`, or run it again */
	P2P_REMEDY_NO_CURE,    /* the text says only how to live with the finding */
};

struct p2p_remedy {
	enum p2p_remedy_kind kind;
	const char *text;    /* all that is to be done, for an owner who does it by hand */
	const char *command; /* lines to type or copy, which the text leads up to; or NULL */
	bool needs_reboot;
	bool is_offer;       /* it is a step even though its finding is only info */
	bool offers_prepare; /* `p2pctl fix --prepare` is another way, and gets a step too */

	const char *parameters;
	const char *along_with;  /* if set, `parameters` are advised only together with this one */
	const char *in_firmware; /* a firmware setting that goes with the parameters, or NULL */
	bool firmware_first;     /* that setting is the likelier cure */
	struct p2p_devices ports;
	const char *lack_of_rule; /* a sentence, if one of the ports has no rule */
};

struct p2p_finding {
	const struct p2p_finding_kind *kind;

	/* What it is about. With none of these, the whole machine. */
	const struct p2p_device *dev, *peer;
	const struct p2p_pair *pair;
	const char *unlisted; /* the address of a device that the facts lack; `dev` wins over it */

	const char *summary; /* what was seen, and what is wanted */
	const char *reason; /* for a pair's verdict, where the summary would not do; no full stop */
	struct p2p_remedy remedy;

	/* As in struct p2p_finding_kind. */
	enum p2p_severity severity;
	enum p2p_scope scope;
	enum p2p_verdict effect;
	bool always_counts;

	bool provisional;    /* it may go away by itself */
	bool accepted;       /* a setting of the policy allows it */
	bool unconfirmed;    /* it rests on owners' reports, which may not hold for this machine */
	bool escapes_test;   /* a test may pass although jobs fail */
	bool spares_library; /* it is unsafe, but NCCL and RCCL have been seen to avoid the fault */
	bool between_unlike; /* the two refuse each other because they are different cards */
};

struct p2p_findings {
	struct p2p_arena *arena;
	struct p2p_finding *items;
	size_t count;
};

static inline void p2p_findings_add(struct p2p_findings *findings, struct p2p_finding finding)
{
	P2P_APPEND(findings->arena, *findings, finding);
}

/* A finding of this kind. The members that follow override what it takes from the kind. */
#define FINDING_OF(of_kind, ...)                                                                   \
	((struct p2p_finding){ .kind = (of_kind),                                                  \
			       .severity = (of_kind)->severity,                                    \
			       .scope = (of_kind)->scope,                                          \
			       .effect = (of_kind)->effect,                                        \
			       .always_counts = (of_kind)->always_counts,                          \
			       __VA_ARGS__ })

#define FINDING(out, ...) p2p_findings_add(out, FINDING_OF(__VA_ARGS__))

#define ABOUT_PAIR(p) .pair = (p), .dev = (p)->a, .peer = (p)->b

static inline void p2p_findings_add_for_pair(struct p2p_findings *findings,
					     struct p2p_finding finding,
					     const struct p2p_pair *pair)
{
	finding.pair = pair;
	finding.dev = pair->a;
	finding.peer = pair->b;
	p2p_findings_add(findings, finding);
}

/* The address of its device, or NULL. */
static inline const char *p2p_finding_device(const struct p2p_finding *finding)
{
	return finding->dev ? finding->dev->label : finding->unlisted;
}

/* The text, and below it the command, indented. */
const char *p2p_remedy_describe(struct p2p_arena *arena, const struct p2p_remedy *remedy);

/* The sentence less any full stop, and then `more`. */
const char *p2p_sentence_add(struct p2p_arena *arena, const char *sentence, const char *more);

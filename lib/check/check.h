/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "enforce/plan.h"
#include "pci/aperture.h"
#include "pci/route.h"

enum p2p_severity {
	P2P_INFO,
	P2P_WARN,
	P2P_UNSURE,
	P2P_FAIL,
};

extern const char *const p2p_severity_names[];

/*
 * What was seen and wanted (`summary`), and what to do. A line of a remedy that starts with spaces
 * is to be typed.
 */
struct p2p_finding {
	const char *code;
	enum p2p_severity severity;
	const struct p2p_device *dev, *peer;
	const char *summary, *remedy;
	bool demanded;      /* it counts on a machine with fewer than two peers too */
	bool provisional;   /* it may go away by itself, and is not worth logging yet */
	const char *word;   /* one that the kernel command line should gain */
	const char *device; /* the address, where `dev` is gone; else filled in */

	/* Filled in. */
	unsigned check; /* indexes p2p_check_names */
	bool ignored;
};

struct p2p_peer {
	struct p2p_device *dev;
	const struct p2p_peer_rule *rule;
	struct p2p_aperture aperture;
	const char *label; /* gpu0 */
};

/* All that checks may look at, and what they find. They touch no file, clock or bus. */
struct p2p_inspection {
	struct p2p_arena *arena;
	const struct p2p_data *data;
	struct p2p_circumstances given;
	const struct p2p_state *state;
	struct p2p_plan plan;
	const char *config_error, *store_error;

	LIST(struct p2p_peer) peers;  /* by address */
	LIST(struct p2p_peer) active; /* those that are not a guest's */
	LIST(struct p2p_pair) pairs;
	LIST(struct p2p_finding) findings; /* worst first, once inspected */
};

#define P2P_MAX_PAIRED 512

/* Finds the peers and traces their pairs. */
void p2p_inspection_find_peers(struct p2p_inspection *in);

/* Runs every check, and returns the state: the worst severity. */
enum p2p_severity p2p_inspect(struct p2p_inspection *in);

/* The rest is for the checks themselves. */

#define FINDING(in, ...)                                                                           \
	P2P_APPEND((in)->arena, (in)->findings, (struct p2p_finding){ __VA_ARGS__ })
#define TEXT(in, ...) p2p_format((in)->arena, __VA_ARGS__)

#define P2P_REMEDY_FROZEN                                                                          \
	"Nothing is written while the policy or the settings are broken. Mend them, then run 'sudo p2pctl reload'."

/* How to get the registers that the source lacks. */
const char *p2p_remedy_unread(const struct p2p_inspection *in, const struct p2p_device *dev);

/* One line for a check whose input lspci output never has. Returns whether the source is that. */
bool p2p_note_not_in_file(struct p2p_inspection *in, const char *code, const char *what);

const char *p2p_remedy_profile(const struct p2p_inspection *in, const char *name);
const char *p2p_remedy_boot(const struct p2p_inspection *in, const char *word);

/* For a port that is not as wanted. Routes share it, so that both read as one cause. */
const char *p2p_remedy_port(const struct p2p_inspection *in, const struct p2p_step *step);

/* Whether a peer's driver may yet load, and resize its BAR. */
bool p2p_peer_is_settling(const struct p2p_inspection *in, const struct p2p_device *dev);

void p2p_check_acs(struct p2p_inspection *in);
void p2p_check_advisory(struct p2p_inspection *in);
void p2p_check_aer(struct p2p_inspection *in);
void p2p_check_cmdline(struct p2p_inspection *in);
void p2p_check_drift(struct p2p_inspection *in);
void p2p_check_driver(struct p2p_inspection *in);
void p2p_check_firmware(struct p2p_inspection *in);
void p2p_check_inventory(struct p2p_inspection *in);
void p2p_check_iommu(struct p2p_inspection *in);
void p2p_check_link(struct p2p_inspection *in);
void p2p_check_policy(struct p2p_inspection *in);
void p2p_check_rebar(struct p2p_inspection *in);
void p2p_check_route(struct p2p_inspection *in);

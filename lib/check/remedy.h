/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Advice that several checks give. Findings with the same remedy are shown as one cause. */

#include "check/finding.h"
#include "check/inspection.h"

#define P2P_ADVICE_FROZEN                                                                          \
	"No port is opened while the policy or the settings are broken. Correct them, then run 'sudo p2pctl reload'."
#define P2P_ADVICE_CONFIG_ACS                                                                      \
	"Narrow the rule to leave the port out, or change its entry in pci=config_acs and reboot."
#define P2P_ADVICE_UNSAVED                                                                         \
	"No port is changed until its original state is saved. Make /run/p2pd writable."

/* How to get the registers that the source lacks. `dev` may be NULL. */
struct p2p_remedy p2p_remedy_unread(const struct p2p_inspection *in, const struct p2p_device *dev);

struct p2p_remedy p2p_remedy_parameters(const struct p2p_inspection *in, const char *parameters);

/* Has the kernel itself open the ports. `why` says why p2pd cannot, in whole sentences. */
struct p2p_remedy p2p_remedy_acs_parameter(const struct p2p_inspection *in, const char *why);

struct p2p_remedy p2p_remedy_lockdown(const struct p2p_inspection *in);
struct p2p_remedy p2p_remedy_paused(const struct p2p_inspection *in,
				    const struct p2p_planned_port *planned);

/* Installs a shipped profile, with `prefix` before its file's name. */
struct p2p_remedy p2p_remedy_profile(const struct p2p_inspection *in, const char *text,
				     const char *name, const char *prefix);

/* Whether `p2pctl test` can run on the pair, and has no result for it. */
bool p2p_pair_awaits_test(const struct p2p_inspection *in, const struct p2p_pair *pair);

/* For a doubt that a transfer would settle. `if_failed` is a clause that says what to do then. */
struct p2p_remedy p2p_remedy_test(const struct p2p_inspection *in, const struct p2p_pair *pair,
				  const char *if_failed);

/* As a clause, for this machine's processor. */
const char *p2p_how_to_turn_iommu_off(const struct p2p_inspection *in);

/* For a port that has a rule, and is not as that rule wants. */
struct p2p_remedy p2p_remedy_for_port(const struct p2p_inspection *in,
				      const struct p2p_planned_port *planned);

/* Gives the finding the severity and the remedy of the worst of the ports that block a pair. */
void p2p_advise_on_ports(const struct p2p_inspection *in, const struct p2p_pair *pair,
			 struct p2p_devices ports, struct p2p_finding *finding);

/* The one info line for a kind of fact that the source does not provide. */
void p2p_note_not_in_file(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_finding_kind *kind, const char *what);

/* What cured such a bad result for other owners, and is not yet so. `pair` may be NULL. */
const char *p2p_things_to_try(const struct p2p_inspection *in, const struct p2p_device *gpu,
			      const struct p2p_pair *pair, enum p2p_result result);

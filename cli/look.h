/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Diagnosis in this process, of the machine or of --from. */

#include "cli.h"

/* Loads the settings and the policy that the options ask for. It reads --from's files first. */
int load_configuration(struct cli *cli);

/* Loads the saved state and reads the machine, unless --from has given the facts. */
int load_facts(struct cli *cli);

/* Sets `cli->diagnosis` and `cli->report` from the facts. */
int diagnose(struct cli *cli);

/* The same, supposing this configuration and request. `config` must outlive the diagnosis. */
int diagnose_as(struct cli *cli, const struct p2p_config *config, struct p2p_request request);

/* Loads the configuration and the facts, asks NVIDIA's driver, and diagnoses. */
int look(struct cli *cli);

/* Takes the daemon's report, or calls look() if there is none or an option rules it out. */
int obtain_report(struct cli *cli);

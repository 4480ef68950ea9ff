/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The report as text. */

#include "cli.h"

/* Prints the report, as text or JSON, and returns its state's exit status. */
int print_report(struct cli *cli);
void print_state(const struct p2p_report *report);

/* For a verb that has succeeded: the headline, or as JSON the whole report. */
int print_state_only(const struct cli *cli);

void print_port_changes(const struct cli *cli);

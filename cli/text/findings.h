/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Findings as text. Those with one remedy have one cause, and are printed together. */

#include "cli.h"

void print_findings(struct cli *cli, struct p2p_report_findings findings);

/* Prints the report's steps that bear on these, each after its findings, and counts the notes. */
void print_steps(struct cli *cli, struct p2p_report_findings findings);

/* Adds them to a JSON object, as the report has them. */
void write_findings(struct p2p_json to, struct p2p_report_findings findings);

/* With its command, for print_folded(). */
const char *step_text(struct p2p_arena *arena, const struct p2p_report_step *step);

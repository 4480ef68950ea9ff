/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Starts the system's own tools. */

#include "cli.h"
#include "fix/loader.h"

/* As it would be typed. */
const char *program_line(struct p2p_arena *arena, struct p2p_strings argv);

/* Waits for it, with its output on standard error. Below --root it only says what it would run. */
int program_run(struct cli *cli, const struct p2p_command *command, struct p2p_error *err);

/* For a tool that changes nothing. Its complaints go to standard error. */
int program_read(struct p2p_arena *arena, struct p2p_strings argv, const char **ret_output,
		 struct p2p_error *err);

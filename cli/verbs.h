/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The verbs, a file each, but for apply and restore, which share one. */

#include "cli.h"

int verb_status(struct cli *cli);
int verb_check(struct cli *cli);
int verb_test(struct cli *cli);
int verb_env(struct cli *cli);
int verb_topo(struct cli *cli);
int verb_explain(struct cli *cli);
int verb_apply(struct cli *cli);
int verb_restore(struct cli *cli);
int verb_isolate(struct cli *cli);
int verb_fix(struct cli *cli);
int verb_reload(struct cli *cli);
int verb_validate(struct cli *cli);
int verb_cmdline(struct cli *cli);
int verb_capture(struct cli *cli);
int verb_diff(struct cli *cli);
int verb_wait(struct cli *cli);

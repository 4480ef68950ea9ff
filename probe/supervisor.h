/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Passes lines between p2pctl and the workers, until its input ends. Returns the exit status. */
int supervisor_run(void);

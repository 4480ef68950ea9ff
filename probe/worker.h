/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Carries out the commands on standard input. */
void worker_run(void) __attribute__((noreturn));

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* A command. Two kernels pass a flag to and fro, and it tells the `latency` in nanoseconds. */
void flags_exchange(const char **words);

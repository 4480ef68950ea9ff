/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Both are public interface: add to them, and never rename. A code starts with its check's name. */
extern const char *const p2p_check_names[];
extern const char *const p2p_codes[]; /* advisories add their own */

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <stdbool.h>

/* Whether standard error is the journal, so that entries may go there with their fields. */
bool p2p_stderr_is_journal(void);

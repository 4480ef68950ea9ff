/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Without a journal, as in some initramfs images, the same lines go to standard error. */

#include "model/preparation.h"

/* An entry for each outcome, and one for the whole run. */
void journal_report(const struct p2p_preparation *run);

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "import/format.h"

/* The sections of nvidia-bug-report.log that no other format reads. */
extern const struct p2p_format p2p_format_bug_report;

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "import/format.h"

/* lspci's output in any of its forms; and the drawing of lspci -t with no list beside it. */
extern const struct p2p_format p2p_format_lspci, p2p_format_lspci_tree;

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/facts.h"

/* Whether the line opens a function's block: "03:00.0 VGA compatible controller: ...". */
bool p2p_lspci_is_heading(const char *line, p2p_address *ret_address, const char **ret_rest);
void p2p_lspci_parse_heading(struct p2p_arena *arena, struct p2p_function *fn, const char *rest);

/* The part after the class: "Maker Model [1002:7551]". */
void p2p_lspci_parse_name(struct p2p_arena *arena, struct p2p_function *fn, const char *start);

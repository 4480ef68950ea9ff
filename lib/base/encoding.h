/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * A file is UTF-8, unless a byte order mark declares it UTF-16. This leaves UTF-8 without the
 * invisible characters that web pages and editors add.
 */
int p2p_text_decode(struct p2p_buffer *buffer, struct p2p_error *err);

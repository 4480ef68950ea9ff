/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

void p2p_error_set(struct p2p_error *err, int code, const char *format, ...)
{
	char raw[sizeof(err->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	err->code = code;
	p2p_text_escape(err->text, sizeof(err->text), raw);
}

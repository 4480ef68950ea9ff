/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdarg.h>
#include <stdio.h>

#include "reply.h"

#define MOST_HANDLE_BYTES 128

/* One write, on a line of its own, since a runtime may print to the same pipe. */
static void PRINTF(3, 0)
	send_line(const char *key, const char *word, const char *format, va_list args)
{
	char text[2048] = "";

	if (format)
		vsnprintf(text, sizeof(text), format, args);

	/* The text may quote a file's name. */
	for (char *newline; (newline = strchr(text, '\n'));)
		*newline = ' ';
	dprintf(STDOUT_FILENO, "\n%s%s%s%s\n", key, word, word[0] ? " " : "", text);
}

void tell_phase(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_line(P2P_PROBE_PHASE, "", format, args);
	va_end(args);
}

void tell_fact(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_line(P2P_PROBE_FACT, "", format, args);
	va_end(args);
}

void answer(enum p2p_result result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_line(P2P_PROBE_RESULT, p2p_result_names[result], format, args);
	va_end(args);
}

void conclude(enum p2p_result result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	send_line(P2P_PROBE_FATAL, p2p_result_names[result], format, args);
	va_end(args);

	/* A runtime's exit handlers can hang after a fault, and the kernel frees all anyway. */
	_exit(EXIT_SUCCESS);
}

void tell_handle(const void *handle, size_t size)
{
	char text[2 * MOST_HANDLE_BYTES + 1] = "";

	for (size_t i = 0; i < MIN(size, MOST_HANDLE_BYTES); i++)
		snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)handle)[i]);
	tell_fact("handle %s", text);
}

void parse_handle(const char *text, void *ret_handle, size_t size)
{
	if (strlen(text) != 2 * size)
		conclude(P2P_RESULT_ERROR, "a handle was damaged on its way between two processes");
	for (size_t i = 0; i < size; i++) {
		const char digits[] = { text[2 * i], text[2 * i + 1], '\0' };

		((uint8_t *)ret_handle)[i] = (uint8_t)strtoul(digits, NULL, 16);
	}
}

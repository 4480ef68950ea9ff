/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/number.h"

struct unit {
	const char *name;
	uint64_t factor;
};

struct p2p_label p2p_label(const char *format, ...)
{
	struct p2p_label label;
	va_list args;

	va_start(args, format);
	vsnprintf(label.text, sizeof(label.text), format, args);
	va_end(args);
	return label;
}

/* Unlike strtoull() alone, this takes no sign or leading space. Returns what follows, or NULL. */
static const char *scan_number(const char *text, int base, uint64_t max, uint64_t *ret)
{
	char *end;

	if (!isxdigit((uint8_t)*text))
		return NULL;
	errno = 0;

	uint64_t value = strtoull(text, &end, base);
	if (errno || end == text || value > max)
		return NULL;
	*ret = value;
	return end;
}

const char *p2p_scan_hex(const char *text, uint64_t max, uint64_t *ret)
{
	return scan_number(text, 16, max, ret);
}

bool p2p_parse_count(const char *text, uint64_t max, uint64_t *ret)
{
	uint64_t value = 0;
	const char *end = scan_number(text, 10, max, &value);

	if (!end || *end)
		return false;
	*ret = value;
	return true;
}

/* A number with an optional fraction, optional spaces, and one of the units. */
static bool parse_quantity(const char *text, const struct unit *unit, uint64_t *ret)
{
	uint64_t value = 0, fraction = 0, scale = 1;

	text = scan_number(text, 10, UINT64_MAX, &value);
	if (!text)
		return false;
	if (*text == '.') {
		for (text++; isdigit((uint8_t)*text) && scale < 1000000; text++) {
			fraction = fraction * 10 + (uint64_t)(*text - '0');
			scale *= 10;
		}
	}
	text += strspn(text, " ");
	while (unit->name && strcasecmp(unit->name, text) != 0)
		unit++;
	if (!unit->name)
		return false;
	if (__builtin_mul_overflow(value, unit->factor, &value) ||
	    __builtin_add_overflow(value, fraction * unit->factor / scale, &value))
		return false;
	*ret = value;
	return true;
}

bool p2p_parse_size(const char *text, uint64_t *ret_bytes)
{
	static const struct unit units[] = {
		{ "", 1 },
		{ "B", 1 },
		{ "K", 1024 },
		{ "KB", 1024 },
		{ "KiB", 1024 },
		{ "M", MIB },
		{ "MB", MIB },
		{ "MiB", MIB },
		{ "Mi", MIB },
		{ "G", GIB },
		{ "GB", GIB },
		{ "GiB", GIB },
		{ "Gi", GIB },
		{ "T", 1024 * GIB },
		{ "TB", 1024 * GIB },
		{ "TiB", 1024 * GIB },
		{},
	};

	return parse_quantity(text, units, ret_bytes);
}

bool p2p_parse_duration(const char *text, uint64_t *ret_usec)
{
	static const struct unit units[] = {
		{ "ms", MSEC },          { "msec", MSEC },         { "", SECOND },
		{ "s", SECOND },         { "sec", SECOND },        { "second", SECOND },
		{ "seconds", SECOND },   { "m", MINUTE },          { "min", MINUTE },
		{ "minute", MINUTE },    { "minutes", MINUTE },    { "h", 60 * MINUTE },
		{ "hour", 60 * MINUTE }, { "hours", 60 * MINUTE }, {},
	};

	return parse_quantity(text, units, ret_usec);
}

struct p2p_label p2p_size_label(uint64_t bytes)
{
	static const char *const suffixes[] = { "B", "K", "M", "G", "T" };
	size_t i = 0;

	for (; i + 1 < ELEMENTS(suffixes) && bytes >= 1024 && bytes % 1024 == 0; i++)
		bytes /= 1024;
	return p2p_label("%" PRIu64 "%s", bytes, suffixes[i]);
}

/* Takes the next number off a version. Anything but a dot after it ends the version. */
static uint64_t version_next(const char **text)
{
	uint64_t number = 0;
	const char *end = scan_number(*text, 10, UINT64_MAX, &number);

	*text = end && *end == '.' ? end + 1 : "";
	return number;
}

int p2p_version_compare(const char *a, const char *b)
{
	while (*a || *b) {
		uint64_t x = version_next(&a);
		uint64_t y = version_next(&b);

		if (x != y)
			return COMPARE(x, y);
	}
	return 0;
}

uint64_t p2p_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec / 1000;
}

uint64_t p2p_now(void)
{
	return p2p_clock(CLOCK_BOOTTIME);
}

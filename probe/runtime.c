/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdarg.h>
#include <stdio.h>

#include "images.h"
#include "runtime.h"

const char *const kernel_names[] = { [KERNEL_MOVE] = "move", [KERNEL_PING_PONG] = "ping_pong" };

const struct runtime *runtime;

const struct image *image_for(const char *target)
{
	for (const struct image *image = images; image->target; image++)
		if (streq(image->target, target))
			return image;
	return NULL;
}

void *must_allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		conclude(P2P_RESULT_SKIPPED, "out of memory");
	return memory;
}

const char *failure(const char *format, ...)
{
	static char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return text;
}

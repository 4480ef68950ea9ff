/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>
#include <fnmatch.h>

#include "base/number.h"
#include "model/kernel.h"

/* Ubuntu's 6.14.0-37 is Linux 6.14.11: the third number stays 0, and a build's number follows. */
static bool hides_patch_level(const char *kernel, const char *release)
{
	const char *zero = strstr(kernel, ".0-");

	/* Only a fix within the kernel's own series can be hidden. */
	return zero && isdigit((uint8_t)zero[3]) &&
	       strncmp(kernel, release, (size_t)(zero + 1 - kernel)) == 0;
}

/* RHEL 9 calls its kernel 5.14, and gives it the drivers of much later ones. */
static bool is_enterprise(const char *kernel)
{
	return fnmatch("*.el[0-9]*", kernel, 0) == 0;
}

enum p2p_tristate p2p_kernel_predates(const char *kernel, const char *release)
{
	if (!kernel)
		return P2P_UNKNOWN;
	if (p2p_version_compare(kernel, release) >= 0)
		return P2P_NO;
	return is_enterprise(kernel) || hides_patch_level(kernel, release) ? P2P_UNKNOWN : P2P_YES;
}

bool p2p_kernel_undersizes_windows(const char *kernel)
{
	if (p2p_kernel_predates(kernel, "6.19") == P2P_YES)
		return p2p_kernel_predates(kernel, "6.18.14") == P2P_NO;
	return p2p_kernel_predates(kernel, "6.19.4") == P2P_NO;
}

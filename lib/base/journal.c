/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/stat.h>

#include "base/journal.h"
#include "base/number.h"

bool p2p_stderr_is_journal(void)
{
	struct stat st;

	return fstat(STDERR_FILENO, &st) == 0 &&
	       streq(getenv("JOURNAL_STREAM"),
		     p2p_label("%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino).text);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "look.h"
#include "text/print.h"
#include "verbs.h"

int verb_check(struct cli *cli)
{
	int status = look(cli);

	if (status)
		return status;
	return print_report(cli);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cli.h"

int verb_check(struct cli *cli)
{
	return look(cli) ?: print_report(cli);
}

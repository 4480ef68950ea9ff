/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * A buffer that one process owns and another uses, as between the ranks of a job. These commands
 * come in this order, from the owner and the user in turn.
 */

void sharing_export(const char **words); /* tells a `handle` */
void sharing_write(const char **words);  /* tells the `seed` of what it wrote */
void sharing_check(const char **words);  /* refills the buffer, and tells the `seed` */
void sharing_read(const char **words);   /* then tells the `rate` of writes */

/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/json.h"
#include "check/check.h"

/* Version 1 of the report. Members may be added to it; none may change or go. */
#define P2P_REPORT_SCHEMA 1

/* With `foresee`, it lists the changes that the plan would make. NULL if out of memory. */
json_object *p2p_report_make(struct p2p_inspection *in, enum p2p_severity state, bool foresee);

/* One line, such as "ACS clear on 7 ports; 2 GPUs, 32G BARs, IOMMU passthrough". */
const char *p2p_report_summary(struct p2p_inspection *in);

/* Prometheus' text format, to be freed. NULL if out of memory. */
char *p2p_report_metrics(json_object *report);

/* The finding that says why `apply` or `restore` did not get its way with the ports, or NULL. */
json_object *p2p_report_obstacle(json_object *findings, bool restoring);

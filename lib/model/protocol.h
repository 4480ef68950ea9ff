/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * How p2pctl talks to p2p-probe: lines of words, on the helper's standard input and output.
 *
 * The helper's first process, the supervisor, loads no GPU library. It starts a worker for each
 * number that it hears, and passes lines to and fro:
 *
 *   p2pctl                the helper
 *                         ready VERSION
 *   N COMMAND WORD...     N LINE              whatever worker N prints, a library's log included
 *                         ended N STATUS SIGNAL
 *   stop                  stopped PID         all workers are gone, unless PID is not 0
 *   quit                                      it exits, as at the end of its input
 *
 * The commands are in probe/worker.c. A worker's own lines start with one of the keys below.
 */

#define P2P_PROBE_READY "ready "
#define P2P_PROBE_ENDED "ended "
#define P2P_PROBE_STOP "stop"
#define P2P_PROBE_STOPPED "stopped "
#define P2P_PROBE_QUIT "quit"

#define P2P_PROBE_PHASE "p2p-probe phase "   /* what it is about to do */
#define P2P_PROBE_FACT "p2p-probe fact "     /* NAME VALUE */
#define P2P_PROBE_RESULT "p2p-probe result " /* RESULT DETAIL; it awaits the next command */
#define P2P_PROBE_FATAL "p2p-probe fatal "   /* RESULT DETAIL; it exits */

/* A phase that starts with this puts data on the path under test. */
#define P2P_PHASE_MOVING "moving data"

#define P2P_MOST_WORKERS 512

/* A killed process must first leave the driver, which frees its memory. */
#define P2P_TIME_TO_DIE (5 * SECOND)

#define P2P_GPU_IN_USE "%s is in use, and a fault could reset it; --force tests it anyway"

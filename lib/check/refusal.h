/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Advice for a pair that is refused P2P. */

/* Never call a refused pair safe: only the two libraries are known to ask the driver first. */
#define P2P_ADVICE_REFUSED                                                                         \
	"Without P2P, NCCL and RCCL go through host memory, but a program that makes its own peer copies may still get bad data."

#define P2P_ADVICE_SWITCH                                                                          \
	"Put the cards behind one PCIe switch, or on an AMD Zen or Xeon Scalable platform. " P2P_ADVICE_REFUSED

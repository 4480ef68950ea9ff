/* SPDX-License-Identifier: GPL-2.0 */
/* What a stand-in GPU driver finds when it is given a card. */
#pragma once

#include <linux/dma-mapping.h>
#include <linux/module.h>
#include <linux/pci.h>

struct findings {
	u64 aperture; /* bytes, or 0 if it cannot be used */
	bool has_all_bars, translated, redirected;
};

/* Whether the kernel has given the BAR an address, and the card agrees on it. */
static bool bar_is_placed(struct pci_dev *gpu, int bar)
{
	u32 low, high = 0;

	pci_read_config_dword(gpu, PCI_BASE_ADDRESS_0 + 4 * bar, &low);
	if (low & PCI_BASE_ADDRESS_MEM_TYPE_64)
		pci_read_config_dword(gpu, PCI_BASE_ADDRESS_1 + 4 * bar, &high);
	return gpu->resource[bar].parent &&
	       pci_resource_start(gpu, bar) == ((u64)high << 32 | (low & ~0xf));
}

/* A size that was written behind the kernel's back leaves the card decoding other addresses. */
static u64 usable_aperture(struct pci_dev *gpu, int bar)
{
	u32 control;
	u64 bytes;

	pci_read_config_dword(
		gpu, pci_find_ext_capability(gpu, PCI_EXT_CAP_ID_REBAR) + PCI_REBAR_CTRL, &control);
	bytes = (u64)SZ_1M << (control >> 8 & 0x1f);
	return bar_is_placed(gpu, bar) && pci_resource_len(gpu, bar) == bytes ? bytes : 0;
}

static int test_translation(struct pci_dev *gpu, bool *translated)
{
	struct page *page = alloc_page(GFP_KERNEL);
	dma_addr_t address;
	int error;

	if (!page)
		return -ENOMEM;
	dma_set_mask_and_coherent(&gpu->dev, DMA_BIT_MASK(44));
	address = dma_map_page(&gpu->dev, page, 0, PAGE_SIZE, DMA_BIDIRECTIONAL);
	error = dma_mapping_error(&gpu->dev, address);
	if (!error) {
		*translated = address != page_to_phys(page);
		dma_unmap_page(&gpu->dev, address, PAGE_SIZE, DMA_BIDIRECTIONAL);
	}
	__free_page(page);
	return error;
}

static bool switch_redirects(struct pci_dev *dev)
{
	while ((dev = pci_upstream_bridge(dev))) {
		u16 control = 0;

		if (pci_pcie_type(dev) == PCI_EXP_TYPE_DOWNSTREAM && dev->acs_cap)
			pci_read_config_word(dev, dev->acs_cap + PCI_ACS_CTRL, &control);
		if (control & (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC))
			return true;
	}
	return false;
}

/* Logs the findings for stock.py, and enables the card if it has its three BARs. */
static int probe_gpu(struct pci_dev *gpu, int aperture, int second, int registers,
		     struct findings *found)
{
	int error = test_translation(gpu, &found->translated);

	if (error)
		return error;
	found->aperture = usable_aperture(gpu, aperture);
	found->has_all_bars = bar_is_placed(gpu, second) && bar_is_placed(gpu, registers);
	found->redirected = switch_redirects(gpu);
	pci_info(gpu, "probed: aperture_mb=%llu has_all_bars=%d translated=%d redirected=%d\n",
		 found->aperture >> 20, found->has_all_bars, found->translated, found->redirected);
	return found->aperture && found->has_all_bars ? pci_enable_device(gpu) : -ENODEV;
}

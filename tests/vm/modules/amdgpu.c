// SPDX-License-Identifier: GPL-2.0
/*
 * Shows as much of amdgpu and of its compute driver, KFD, as p2pd reads.
 *
 * As the real one does, it links two cards once, when the second is probed: if each aperture
 * covers its card's memory, and the switch does not redirect.
 */
#include "probe.h"

#define VRAM_BYTES (32624ull << 20)
#define MAX_CARDS 4
#define LINK_PCIE 2

/* A folder that holds the file "properties". */
struct entry {
	struct kobject *folder;
	struct kobj_attribute file;
	char text[96];
};

static struct node {
	struct pci_dev *gpu;
	bool has_large_bar;
	struct entry entry, links[MAX_CARDS];
	struct kobject *links_folder;
} nodes[MAX_CARDS];

static DEFINE_MUTEX(nodes_lock);
static struct class kfd_class = { .name = "kfd" };
static struct device *kfd;
static struct kobject *topology, *nodes_folder;
static struct entry processor = { .text = "simd_count 0\nlocation_id 0\n" };

static bool pcie_p2p = true;
module_param(pcie_p2p, bool, 0444);
MODULE_PARM_DESC(pcie_p2p, "link cards over PCIe");

static ssize_t properties_show(struct kobject *folder, struct kobj_attribute *file, char *text)
{
	return sysfs_emit(text, "%s", container_of(file, struct entry, file)->text);
}

static void show_entry(struct entry *entry, struct kobject *parent, int number)
{
	char name[12];

	snprintf(name, sizeof(name), "%d", number);
	entry->file = (struct kobj_attribute)__ATTR_RO(properties);
	entry->folder = kobject_create_and_add(name, parent);
	WARN_ON(!entry->folder || sysfs_create_file(entry->folder, &entry->file.attr));
}

static void hide_entry(struct entry *entry)
{
	kobject_put(entry->folder);
	entry->folder = NULL;
}

/* Node 0 is the processor. */
static int number_of(const struct node *node)
{
	return node - nodes + 1;
}

static void add_link(struct node *from, const struct node *to)
{
	struct entry *link = &from->links[to - nodes];

	snprintf(link->text, sizeof(link->text), "type %d\nnode_from %d\nnode_to %d\nflags 1\n",
		 LINK_PCIE, number_of(from), number_of(to));
	show_entry(link, from->links_folder, to - nodes);
}

static bool can_be_linked(const struct node *node)
{
	return pcie_p2p && node->gpu && node->has_large_bar && !switch_redirects(node->gpu);
}

static void add_node(struct node *node)
{
	snprintf(node->entry.text, sizeof(node->entry.text),
		 "simd_count 128\nlocation_id %d\ndomain 0\n", pci_dev_id(node->gpu));
	show_entry(&node->entry, nodes_folder, number_of(node));
	node->links_folder = kobject_create_and_add("p2p_links", node->entry.folder);
	for (struct node *peer = nodes; peer < nodes + MAX_CARDS; peer++)
		if (peer != node && can_be_linked(node) && can_be_linked(peer)) {
			add_link(node, peer);
			add_link(peer, node);
		}
}

static int probe(struct pci_dev *gpu, const struct pci_device_id *id)
{
	struct findings found;
	struct node *node = nodes;
	int error = probe_gpu(gpu, 0, 2, 5, &found);

	if (error)
		return error;
	mutex_lock(&nodes_lock);
	while (node->gpu) /* the switch has no port for a fifth card */
		node++;
	node->gpu = gpu;
	node->has_large_bar = found.aperture >= VRAM_BYTES;
	add_node(node);
	mutex_unlock(&nodes_lock);
	pci_set_drvdata(gpu, node);
	return 0;
}

static void remove(struct pci_dev *gpu)
{
	struct node *node = pci_get_drvdata(gpu);

	mutex_lock(&nodes_lock);
	for (int i = 0; i < MAX_CARDS; i++) {
		hide_entry(&node->links[i]);
		hide_entry(&nodes[i].links[node - nodes]);
	}
	kobject_put(node->links_folder);
	hide_entry(&node->entry);
	node->gpu = NULL;
	mutex_unlock(&nodes_lock);
	pci_disable_device(gpu);
}

static ssize_t mem_info_vram_total_show(struct device *dev, struct device_attribute *file,
					char *text)
{
	return sysfs_emit(text, "%llu\n", VRAM_BYTES);
}
static DEVICE_ATTR_RO(mem_info_vram_total);

static struct attribute *card_attrs[] = { &dev_attr_mem_info_vram_total.attr, NULL };
ATTRIBUTE_GROUPS(card);

static const struct pci_device_id ids[] = { { PCI_DEVICE(0x1002, 0x7551) }, {} };
MODULE_DEVICE_TABLE(pci, ids);

static struct pci_driver stand_in = {
	.name = "amdgpu",
	.id_table = ids,
	.probe = probe,
	.remove = remove,
	.dev_groups = card_groups,
};

static void hide_kfd(void)
{
	hide_entry(&processor);
	kobject_put(nodes_folder);
	kobject_put(topology);
	device_unregister(kfd);
	class_unregister(&kfd_class);
}

static int __init amdgpu_init(void)
{
	int error = class_register(&kfd_class);

	if (error)
		return error;
	kfd = device_create(&kfd_class, NULL, 0, NULL, "kfd");
	if (IS_ERR(kfd)) {
		class_unregister(&kfd_class);
		return PTR_ERR(kfd);
	}
	topology = kobject_create_and_add("topology", &kfd->kobj);
	nodes_folder = kobject_create_and_add("nodes", topology);
	show_entry(&processor, nodes_folder, 0);

	error = pci_register_driver(&stand_in);
	if (error)
		hide_kfd();
	return error;
}
module_init(amdgpu_init);

static void __exit amdgpu_exit(void)
{
	pci_unregister_driver(&stand_in);
	hide_kfd();
}
module_exit(amdgpu_exit);

MODULE_DESCRIPTION("Stands in for AMD's driver");
MODULE_LICENSE("GPL");

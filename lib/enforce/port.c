/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <endian.h>
#include <linux/pci_regs.h>

#include "enforce/port.h"
#include "source/attributes.h"

int p2p_config_word_read(int config, unsigned offset, uint16_t *ret)
{
	uint16_t value;
	ssize_t length = pread(config, &value, sizeof(value), offset);

	if (length < 0)
		return -errno;
	if (length != sizeof(value))
		return -EACCES; /* without CAP_SYS_ADMIN, config space ends at byte 64 */
	*ret = le16toh(value);
	return value == UINT16_MAX ? -ENODEV : 0;
}

static int expect_word(int config, unsigned offset, uint16_t expected)
{
	uint16_t value = 0;
	int r = p2p_config_word_read(config, offset, &value);

	if (r < 0)
		return r;
	return value == expected ? 0 : -ENODEV;
}

static unsigned control_offset(const struct p2p_function *port)
{
	return port->regs.acs_offset + p2p_acs_control_offset(&port->regs);
}

static int verify_identity(int config, const struct p2p_function *port)
{
	int r = expect_word(config, PCI_VENDOR_ID, port->regs.vendor);
	if (r < 0)
		return r;
	r = expect_word(config, PCI_DEVICE_ID, port->regs.device);
	if (r < 0)
		return r;
	return expect_word(config, port->regs.acs_offset, PCI_EXT_CAP_ID_ACS);
}

int p2p_port_open(const struct p2p_root *root, const struct p2p_function *port)
{
	int config = p2p_sysfs_open(root, port, "config", O_RDWR);

	if (config < 0)
		return config == -ENOENT ? -ENODEV : config;

	int r = verify_identity(config, port);
	if (r < 0) {
		close(config);
		return r;
	}
	return config;
}

int p2p_port_read_acs(int config, const struct p2p_function *port, uint16_t *ret)
{
	return p2p_config_word_read(config, control_offset(port), ret);
}

int p2p_port_write_acs(int config, const struct p2p_function *port, uint16_t control)
{
	uint16_t value = htole16(control);

	return pwrite(config, &value, sizeof(value), control_offset(port)) < 0 ? -errno : 0;
}

int p2p_port_write_power(const struct p2p_root *root, const struct p2p_function *port,
			 enum p2p_power power)
{
	AUTO(closep) int fd = p2p_sysfs_open(root, port, "power/control", O_WRONLY);
	struct p2p_label line = p2p_label("%s\n", p2p_power_names[power]);
	size_t length = strlen(line.text);

	if (fd < 0)
		return fd;
	if (write(fd, line.text, length) < 0)
		return -errno;
	/* Under --root it may be a plain file. Cut afterwards, so that it is never empty. */
	if (root->path[0] && ftruncate(fd, (off_t)length) < 0)
		return -errno;
	return 0;
}

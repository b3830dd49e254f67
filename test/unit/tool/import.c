/* The importers, on what sites' files are like. */
#include "../fabric/support.h"

#include <unistd.h>

#include "import/importer.h"

static weft_import_hints_t hints;
static weft_error_t error;
static const char *path = "f";

static char *import(weft_importer_t *importer, const char *text)
{
    char *copy = strdup(text);
    char *result = NULL;
    error.text[0] = '\0';
    weft_tool_import_run(importer, &hints, path, copy, &result, &error);
    free(copy);
    hints = (weft_import_hints_t){0};
    return result;
}

/* `note` is part of what must be said about it. */
static void expect(weft_importer_t *importer, const char *text, const char *links, const char *note)
{
    char *result = import(importer, text);
    assert_string_equal(error.text, "");
    assert_has(result, note);
    assert_links(fabric_from(result), links);
    free(result);
}

static void refuse(weft_importer_t *importer, const char *text, const char *message)
{
    assert_null(import(importer, text));
    assert_has(error.text, message);
}

static void slurm_speeds_toruses_and_cluster_names(void **state)
{
    (void) state;
    static const char mixed[] =
        "SwitchName=a Nodes=n1 LinkSpeed=25000\nSwitchName=b Nodes=g1 LinkSpeed=100000\n"
        "SwitchName=t Switches=a,b LinkSpeed=200000";
    expect(weft_tool_import_slurm, mixed,
           "link n1:* a 25Gb/s\nlink g1:* b 100Gb/s\nlink a t 200Gb/s\nlink b t 200Gb/s\n",
           "in Mb/s");
    hints.host_rate = 10;
    expect(weft_tool_import_slurm, mixed,
           "link n1:* a 10b/s\nlink g1:* b 40b/s\nlink a t\nlink b t\n", "in proportion");
    expect(weft_tool_import_slurm,
           "TorusName=p Dims=2x1x1 Nodes=n[1-2]\n  TorusName=p PlacementDims=1x1x1(1) Anchors=2",
           "link n1:* n2:*\n", "cabled");
    setenv("SLURM_CLUSTER_NAME", "blue", 1);
    hints.most_includes = 1;
    refuse(weft_tool_import_slurm, "Include x.%c.conf", "x.blue.conf");
    unsetenv("SLURM_CLUSTER_NAME");
    hints.most_includes = 1;
    refuse(weft_tool_import_slurm, "Include x.%c.conf", "needs the cluster's name");
}

static void slurm_trees(void **state)
{
    (void) state;
    expect(weft_tool_import_slurm,
           "# racks\nswitchname = top  SWITCHES=\"s[0-1]\" LinkSpeed=900\n"
           "SwitchName=s0 Nodes=n[008-010],\\ # more\nn008,gpu7\n\n"
           "\tSwitchName=s1 Nodes=gpu7 Switches=",
           "link s[0-1] top\nlink n[008-010]:* s0\nlink gpu7:* s0\nlink gpu7:* s1\n",
           "LinkSpeed has no unit");
    expect(weft_tool_import_slurm,
           "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=s[1-2]\n"
           "SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[1-2]\n"
           "SwitchName=s2 Level=0 LinkSpeed=1 Nodes=n[3-4] Switches=(null)\n",
           "link s[1-2] top\nlink n[1-2]:* s1\nlink n[3-4]:* s2\n", "4 links of hosts");
    expect(weft_tool_import_slurm, "SwitchName=a Nodes=a,b\nSwitchName=t Nodes=c",
           "link a:* a-switch0\nlink b:* a-switch0\nlink c:* t\n", "2 islands");

    hints = (weft_import_hints_t){.port = "ib0", .host_rate = 100, .uplink_rate = 400};
    expect(weft_tool_import_slurm, "SwitchName=s Nodes=n1 Switches=t",
           "link n1:ib0 s 100b/s\nlink t s 400b/s\n", "never defined: 1, such as t");
}

static void slurm_blocks_and_rings(void **state)
{
    (void) state;
    static const char both[] = "RingName=r Nodes=n[1-3]\nBlockName=b1 Nodes=n[1-3]\nBlockSizes=3";
    expect(weft_tool_import_slurm, both, "link n[1-3]:* b1\nlink b1 all-blocks\n", "several kinds");
    hints.topology = "ring";
    expect(weft_tool_import_slurm, both, "link n1:* n2:*\nlink n2:* n3:*\nlink n3:* n1:*\n",
           "directly");
    hints.topology = "tree";
    refuse(weft_tool_import_slurm, both, "no 'tree' topology");
}

static void slurm_includes(void **state)
{
    (void) state;
    char name[] = "/tmp/weft-test-XXXXXX";
    const int fd = mkstemp(name);
    char text[100];
    snprintf(text, sizeof text, "SwitchName=t Switches=s\ninclude %s", basename(name));
    path = "/tmp/topology.conf";

    dprintf(fd, "SwitchName=s Nodes=n1\r\n");
    hints.most_includes = 100;
    expect(weft_tool_import_slurm, text, "link s t\nlink n1:* s\n", "");

    assert_int_equal(ftruncate(fd, 0) + lseek(fd, 0, SEEK_SET), 0);
    dprintf(fd, "\nInclude %s\n", name);
    hints.most_includes = 100;
    refuse(weft_tool_import_slurm, text, ":2: too many Includes");

    close(fd);
    unlink(name);
    hints.most_includes = 100;
    refuse(weft_tool_import_slurm, text, "topology.conf:2: Include: /tmp/weft-test-");
    path = "f";
}

static void slurm_faults(void **state)
{
    (void) state;
    static const char *const cases[][2] = {
        {"", "f: it has no SwitchName"},
        {"SwitchName=s Node=n1", "f:1: unexpected 'Node=n1'"},
        {"SwitchName=s \\\n Nodes=n1\nNodes=n2", "f:3: this line has no SwitchName"},
        {"SwitchName=s Nodes=n1, n2", "no spaces in a list"},
        {"SwitchName=s Nodes=n[1-", "bad list"},
        {"SwitchName=s Nodes=\"n1", "not closed"},
        {"SwitchName=s Nodes=n1\nSwitchName=s Nodes=n2", "f:2: 's' is defined twice"},
        {"SwitchName=s Switches=t", "no link to a host"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        refuse(weft_tool_import_slurm, cases[i][0], cases[i][1]);
    }
}

static void slurm_yaml(void **state)
{
    (void) state;
    static const char file[] =
        "---\n- {topology: none, cluster_default: true, flat: true}\n"
        "- topology: blocks\n  block:\n    blocks: [{block: b, nodes: 'n[1-2]'}]\n"
        "- cluster_default: True\n  topology: racks\n  tree:\n    switches:\n"
        "    - switch: top\n      children: s1\n"
        "    - switch: s1\n      nodes: n[01-02],m\n      children:\n"
        "- topology: cube\n  torus3d:\n    toruses:\n"
        "    - dims: {x: 3, y: 2, z: 1}\n      regions:\n"
        "      - {dims: {x: 3, y: 1, z: 1}, nodes: 'a[1-3]'}\n"
        "      - {anchor: {x: 1, y: 1, z: 0}, dims: {x: 1, y: 1, z: 1}, nodes: b}\n";
    expect(weft_tool_import_slurm_yaml, file, "link s1 top\nlink n[01-02]:* s1\nlink m:* s1\n",
           "'racks' is taken");
    hints.topology = "blocks";
    expect(weft_tool_import_slurm_yaml, file, "link n[1-2]:* b\nlink b all-blocks\n", "Each block");
    hints.topology = "cube";
    expect(weft_tool_import_slurm_yaml, file,
           "link a1:* a2:*\nlink a2:* a3:*\nlink a3:* a1:*\nlink a2:* b:*\n", "torus");

    static const char *const cases[][2] = {
        {"- topology: t\n  flat: true", "A flat topology names no hosts"},
        {"SwitchName=s Nodes=n1", "use --from slurm"},
        {"- topology: t\n\ttree:", "f:2: this is not YAML"},
        {"- topology: t\n  tree:\n    switches: []", "'switches' needs a list"},
        {"- topology: t\n  tree:\n    switches:\n    - nodes: n1", "f:4: 'switch' needs a name"},
        {"- {topology: t, torus3d: {toruses: [{dims: {x: 1, y: 1, z: 1}, nodes: 'a,b'}]}}",
         "2 nodes do not fit in 1x1x1"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        refuse(weft_tool_import_slurm_yaml, cases[i][0], cases[i][1]);
    }
}

static void ibnetdiscover(void **state)
{
    (void) state;
    expect(
        weft_tool_import_ibnetdiscover,
        "ibwarn: [1] _do_madrpc: recv failed\nChassis 1 (guid 0x8)\nvendid=0x2c9\n"
        "Switch\t40 \"S-01\"\t\t# \"MF0;leaf1:MQM8700/U1\" enhanced port 0 lid 3 lmc 0\n"
        "[1]\t\"H-a1\"[1](a1) \t\t# \"n2 mlx5_0\" lid 9 4xHDR\n"
        "[2]\t\"H-a2\"[1](a2) \t\t# \"n1 mlx5_0\" lid 8 4xHDR\n"
        "[3]\t\"H-a3\"[2](a3) \t\t# \"n3 HCA-1\" lid 7 4x???\n"
        "[4]\t\"H-a4\"[1](a4) \t\t# \"localhost HCA-1\" lid 6 4xHDR\n"
        "[5]\t\"H-a5\"[1](a5) \t\t# \"MT4123 ConnectX6   Mellanox Technologies\" lid 5 4xHDR\n"
        "[41]\t\"H-a6\"[1](a6) \t\t# \"Mellanox Technologies Aggregation Node\" lid 4 4xHDR\n"
        "[6][ext 6]\t\"S-02\"[1][ext 1]\t# \"Acme 4036 # top\" lid 2 4xFDR\n"
        "[7]\t\"S-02\"[2]\t# \"Acme 4036 # top\" lid 2 4xFDR\n"
        "[8]\t\"S-03\"[1]\t# \"Acme 4036 # top\" lid 1 12xFDR10 s=1 w=2\n"
        "Switch\t36 \"S-02\"\t\t# \"Acme 4036 # top\" base port 0 lid 2 lmc 0\n"
        "[1]\t\"S-01\"[6]\t# \"MF0;leaf1:MQM8700/U1\" lid 3 4xFDR\n"
        "[2]\t\"S-01\"[7]\t# \"MF0;leaf1:MQM8700/U1\" lid 3 4xFDR\n"
        "Ca\t1 \"H-a1\"\t\t# \"n2 mlx5_0\"\n"
        "[1](a1) \t\"S-01\"[1]\t\t# lid 9 lmc 0 \"MF0;leaf1:MQM8700/U1\" lid 3 4xHDR\n",
        "link n3:* leaf1\nlink n[1-2]:mlx5_0:1 leaf1 200Gb/s\n"
        "link leaf1 Acme-02 54.56Gb/s\nlink leaf1 Acme-02 54.56Gb/s\nlink leaf1 Acme-03 120Gb/s\n",
        "Left out: 2 adapters");

    expect(weft_tool_import_ibnetdiscover,
           "CA     9  1 0xa1 4x HDR - SW 3 1 0x01 ( 'n mlx5_0' - 's' )\n"
           "SW 3 1 0x01 4x HDR - CA 9 1 0xa1 ( 's' - 'n mlx5_0' )\nSW 3 2 0x01 4x SDR 's - 1'",
           "link n:mlx5_0:1 s 200Gb/s\n", "");
    refuse(weft_tool_import_ibnetdiscover, "CA 9 1 0xa1 4x HDR - SW 3 1 0x01 ( 'n", "cut short");
    expect(weft_tool_import_ibnetdiscover,
           "Switch 8 \"S-01\" # \"s\"\n[1] \"H-a\"[1] # \"mapped mlx5_0\" 4xEDR\n"
           "Ca 1 \"H-a\" # \"MT4123 ConnectX6 Mellanox\"\n[1] \"S-01\"[1] # \"s\" 4xEDR",
           "link mapped:mlx5_0:1 s 100Gb/s\n", "");
    refuse(weft_tool_import_ibnetdiscover, "Switch 8 \"S-01\"\n[1] \"H-", "f:2: expected [PORT]");
    refuse(weft_tool_import_ibnetdiscover, "Switch 8 \"S-01\"\n[1] \"H-a\"[1] # \"localhost\"",
           "rdma-ndd");
    refuse(weft_tool_import_ibnetdiscover,
           "Switch 8 \"S-01\"\ncaguid=0xa\n?Ca 1 \"H-a\"\n[1] \"S-01\"[1]", "f:4: expected");
    refuse(weft_tool_import_ibnetdiscover, "version 1", "no cabled port");
}

static void dot(void **state)
{
    (void) state;
    expect(weft_tool_import_dot,
           "/* plan */ graph dc {\n a [function=\"host\"]; b [function=host]\n"
           " \"l1\":\"swp1\" -- \"a\":\"eth1\" [speed=\"25G\"]\n a:eth1 -- l1:swp1\n"
           " subgraph rack { l2:swp1 -- b:eth1 }\n l1:swp9 -- l2:swp9; l1:swp8 -- l2:swp8\n"
           " l1:swp5 -- l1:swp6 // a loop\n"
           " l1:eth0 -- m:swp1; l2:eth0 -- m:swp2; a:eth0 -- m:swp3\n}",
           "link a:eth1 l1 25Gb/s\nlink l1 l2\nlink l1 l2\nlink b:eth1 l2\n", "1 node (m)");
    expect(weft_tool_import_dot, "digraph { node1 -> node2 -> node3; node2 -> node1 }",
           "link node1:* node2:*\nlink node2:* node3:*\n", "Taken as hosts");
    hints.hosts = "x[1-2]";
    expect(weft_tool_import_dot, "graph { {x1 x2} -- \"<a \\\"b\\\">\" }",
           "link x[1-2]:* \"<a \\\"b\\\">\"\n", "");

    hints.hosts = "y";
    refuse(weft_tool_import_dot, "graph { a -- b }", "no node 'y'");
    refuse(weft_tool_import_dot, "graph { sw1 -- sw2 }", "--hosts");
    refuse(weft_tool_import_dot, "graph { h1 -- 10G }", "in quotes");
    refuse(weft_tool_import_dot, "graph {\n a -- }", "line 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slurm_trees),
        cmocka_unit_test(slurm_speeds_toruses_and_cluster_names),
        cmocka_unit_test(slurm_blocks_and_rings),
        cmocka_unit_test(slurm_includes),
        cmocka_unit_test(slurm_faults),
        cmocka_unit_test(slurm_yaml),
        cmocka_unit_test(ibnetdiscover),
        cmocka_unit_test(dot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

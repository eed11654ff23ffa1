/* Every operation under `ulimit -v`: it works or returns OMIKIN_ERROR_LIMIT, and the host lives. */
#define _POSIX_C_SOURCE 200809L
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

#define MB ((size_t)1 << 20)
#define SIDE 1500
#define QUICK_VELOCITY "velocity_steps=40 "
#define QUICK_NETWORK "network_steps=50 subsamples=2 "
#define QUICK_PREDICT "variable_targets=2 random_targets=0 trees=4 mlp_epochs=1 gain_splits=1 "

static omikin_context *context;
static omikin_dataset *cells, *large;
static omikin_model *model;
static omikin_result *fitted;
static omikin_matrix ones = {.struct_size = sizeof ones};
static uint8_t *bytes;
static size_t size;

/* What a call made is not freed, as the process ends after it. */
static omikin_dataset *dataset_made;
static omikin_model *model_made;
static omikin_result *result_made;

typedef omikin_status operation(const char *name, const omikin_options *options);

static omikin_status fit(const char *name, const omikin_options *options) {
    return omikin_dataset_fit(cells, context, name, options, &model_made, &result_made);
}

static omikin_status analyse(const char *name, const omikin_options *options) {
    return omikin_model_analyse(model, context, cells, name, options, &result_made);
}

static omikin_status other(const char *name, const omikin_options *options) {
    static const char *const file[] = {"large.h5ad"}, *const samples[] = {"a", "b"};
    static size_t rows[SIDE];
    static float layer[600 * 60];
    const omikin_dataset *pair[] = {large, large};
    size_t count = 0;
#define CALL(wanted, call) \
    if (strcmp(name, wanted) == 0) return call
    for (size_t row = 0; row < SIDE; row++) rows[row] = row;
    OK(omikin_result_shape(fitted, "velocity/layers/velocity", NULL, NULL, NULL, &count));
    CHECK(count <= sizeof layer / sizeof *layer);
    CALL("simulate", omikin_dataset_simulate(context, options, &dataset_made, &result_made));
    CALL("read", omikin_dataset_read(context, file, 1, &dataset_made));
    CALL("write", omikin_dataset_write(large, context, NULL, "again.h5ad"));
    CALL("join", omikin_dataset_join(context, pair, samples, 2, &dataset_made));
    CALL("select_cells", omikin_dataset_select_cells(large, rows, SIDE, &dataset_made));
    CALL("set_layer", omikin_dataset_set_layer(large, "rna", "again", &ones));
    CALL("set_embedding", omikin_dataset_set_embedding(large, "again", &ones));
    CALL("set_graph", omikin_dataset_set_graph(large, "again", &ones));
    CALL("contents", omikin_dataset_contents(large, &result_made));
    CALL("inspect", omikin_dataset_inspect(large, context, options, &result_made));
    CALL("links", omikin_dataset_analyse(cells, context, name, options, &result_made));
    CALL("fit_network", omikin_dataset_fit_network(cells, context, model, options, NULL, &result_made));
    CALL("apply", omikin_model_apply(model, context, cells, options, &result_made));
    CALL("describe", omikin_model_describe(model, context, &result_made));
    CALL("to_bytes", omikin_model_to_bytes(model, &bytes, &size));
    CALL("from_bytes", omikin_model_from_bytes(bytes, size, &model_made));
    CALL("write_table", omikin_result_write(fitted, "predict/predictions", "table.tsv"));
    CALL("read_dense", omikin_result_read_dense(fitted, context, "velocity/layers/velocity",
                                                OMIKIN_ROW_MAJOR, OMIKIN_F32, layer, count));
    return OMIKIN_ERROR_ARGUMENT;
}

static const struct call {
    operation *run;
    const char *name, *settings;
} CALLS[] = {
    {fit, "velocity", QUICK_VELOCITY},
    {fit, "network", QUICK_NETWORK},
    {fit, "predict", QUICK_PREDICT},
    {fit, "run", QUICK_VELOCITY QUICK_NETWORK QUICK_PREDICT},
    {analyse, "differential", "groups=cell_type group_1=late1"},
    {analyse, "dynamics", "groups=sample"},
    {analyse, "perturb", "perturb_genes=Tf1"},
    {analyse, "peaks", ""},
    {analyse, "direction", "groups=cell_type known_transitions=stem>progenitor"},
    {analyse, "evaluate", ""},
    {analyse, "drivers", ""},
    {analyse, "knockout", "perturb_genes=Tf1"},
    {other, "fit_network", QUICK_NETWORK},
    {other, "apply", ""},
    {other, "describe", ""},
    {other, "to_bytes", ""},
    {other, "from_bytes", ""},
    {other, "write_table", ""},
    {other, "read_dense", ""},
    {other, "simulate", "cell_count=2000 gene_count=100"},
    {other, "read", ""},
    {other, "write", ""},
    {other, "join", ""},
    {other, "select_cells", ""},
    {other, "set_layer", ""},
    {other, "set_embedding", ""},
    {other, "set_graph", ""},
    {other, "contents", ""},
    {other, "inspect", ""},
    {other, "links", ""},
};

/* Lets the process map so many bytes beyond those that it has. */
static void leave_room(size_t room) {
    struct rlimit limit = {0, RLIM_INFINITY};
    unsigned long pages = 0;
    FILE *usage = fopen("/proc/self/statm", "r");
    CHECK(usage != NULL && fscanf(usage, "%lu", &pages) == 1 && fclose(usage) == 0);
    CHECK(getrlimit(RLIMIT_AS, &limit) == 0);
    limit.rlim_cur = pages * (size_t)sysconf(_SC_PAGESIZE) + room;
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
}

/* Takes all that is left in the middle of a call, behind the back of its estimate. */
static void squeeze(void *reports, const char *stage, size_t done, size_t total) {
    (void)stage, (void)done, (void)total;
    if (--*(int *)reports == 0) leave_room(0);
}

/* Whether the call works in a child with this much room, which it loses at the given report. */
static int works(const struct call *call, size_t room, int reports) {
    int status;
    pid_t child = fork();
    if (child == 0) {
        omikin_callbacks callbacks = {sizeof callbacks, &reports, squeeze, NULL, NULL};
        omikin_options *options = options_from(call->settings);
        OK(omikin_context_set_callbacks(context, &callbacks));
        alarm(120);
        leave_room(room);
        omikin_status outcome = call->run(call->name, options);
        CHECK(outcome == OMIKIN_OK || outcome == OMIKIN_ERROR_LIMIT);
        leave_room(1024 * MB);
        OK(omikin_dataset_inspect(cells, context, NULL, &result_made));
        _exit(outcome == OMIKIN_OK ? 0 : 2);
    }
    CHECK(waitpid(child, &status, 0) == child);
    if (!WIFEXITED(status) || WEXITSTATUS(status) == 1) {
        fprintf(stderr, "%s with %zu MB of room ended with status %#x\n", call->name, room / MB, status);
        exit(1);
    }
    return WEXITSTATUS(status) == 0;
}

static void make_large(void) {
    static char texts[SIDE][8];
    static const char *names[SIDE];
    float *values = malloc(SIDE * SIDE * sizeof *values);
    for (size_t at = 0; at < SIDE * SIDE; at++) values[at] = 1;
    for (int at = 0; at < SIDE; at++) sprintf(texts[at], "n%d", at), names[at] = texts[at];
    ones.format = OMIKIN_ROW_MAJOR, ones.orientation = OMIKIN_CELLS_IN_ROWS;
    ones.value_type = OMIKIN_F32, ones.values = values, ones.rows = ones.columns = SIDE;
    OK(omikin_dataset_new(names, SIDE, &large));
    OK(omikin_dataset_set_features(large, "rna", names, SIDE));
    OK(omikin_dataset_set_layer(large, "rna", "X", &ones));
    OK(omikin_dataset_write(large, context, NULL, "large.h5ad"));
}

int main(void) {
    omikin_result *truth;
    omikin_options *options = options_from(CALLS[3].settings);
    OK(omikin_context_new(&context));
    OK(omikin_context_set_threads(context, 2));
    cells = simulated("cell_count=600 gene_count=60 regulator_count=10 sample_count=2", &truth);
    for (int side = 0; side < 2; side++) {
        const char *column = side ? "target" : "regulator";
        OK(omikin_dataset_set_column(cells, "reference", column, OMIKIN_TEXT,
                                     column_of(truth, "edges", column, OMIKIN_TEXT),
                                     rows_of(truth, "edges")));
    }
    OK(omikin_dataset_fit(cells, context, "run", options, &model, &fitted));
    OK(omikin_model_to_bytes(model, &bytes, &size));
    make_large();

    int refusals = 0, squeezed = 0;
    for (const struct call *call = CALLS; call < CALLS + sizeof CALLS / sizeof *CALLS; call++) {
        size_t room = 0;
        for (; !works(call, room, 0); room += 4 * MB + room / 8) {
            CHECK(room < 2048 * MB);
            refusals++;
        }
        for (int reports = 1; call->run == fit && reports < 30; reports *= 3) {
            squeezed += !works(call, room + 64 * MB, reports);
        }
    }
    CHECK(refusals > 100 && squeezed > 0);
    return finish("limits");
}

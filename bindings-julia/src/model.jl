# Fitting, and what a model does.

"""
A fitted model, with all that it needs for new cells. `Vector{UInt8}(model)` and `Model(bytes)`
carry it to another process; [`save`](@ref) and [`load_model`](@ref) keep it in a file.
"""
Model

const SESSION_FOLDER = Ref("")

"Calls `work` with this dataset's folder for finished steps, which is removed once it succeeds."
function resuming(work, dataset::Dataset)
    isempty(SESSION_FOLDER[]) && (SESSION_FOLDER[] = mktempdir(; prefix = "omikin-"))
    folder = joinpath(SESSION_FOLDER[], string(objectid(dataset)))
    finished = work(folder)
    rm(folder; force = true, recursive = true)
    finished
end

outline(model::Model) = only(describe(model)["model"].method)

"""
    model, result = fit(dataset, method; context, velocity_model, options...)

Fits `:velocity`, `:network` or `:predict`, or `:run` for the three joined. The result is on the
dataset's own cells. A network follows the order of the cells in `velocity_model`, if that is given.

After an interrupt or a failure, the same `:run` resumes from the steps that were finished. They are
kept until the session ends, or beyond that in a folder that you give as `checkpoint`.
"""
function fit(dataset::Dataset, method;
    context::Context = Context(), velocity_model::Union{Model,Nothing} = nothing, keywords...)
    if text(method) == "run" && !haskey(keywords, :checkpoint)
        return resuming(dataset) do checkpoint
            fit(dataset, method; context, velocity_model, checkpoint, keywords...)
        end
    end
    options, model, result = Options(keywords), Ref(C_NULL), Ref(C_NULL)
    follows = !isnothing(velocity_model)
    follows && text(method) != "network" && throw(ArgumentError("only a network takes velocity_model"))
    within(context, follows ? [dataset, velocity_model] : [dataset]) do opened
        if follows
            @call dataset_fit_network(dataset::Ptr{Cvoid}, opened::Ptr{Cvoid},
                velocity_model::Ptr{Cvoid}, options::Ptr{Cvoid}, model::Out, result::Out)
        else
            @call dataset_fit(dataset::Ptr{Cvoid}, opened::Ptr{Cvoid}, text(method)::Cstring,
                options::Ptr{Cvoid}, model::Out, result::Out)
        end
        (model = Model(model[]), result = Result(result[]))
    end
end

"Velocity, the network on its dynamics, and prediction, as far as the dataset allows.
`fit(dataset, :run)` gives the model too."
function run_all(dataset::Dataset; context::Context = Context(), keywords...)
    resuming(dataset) do checkpoint
        options = Options(pairs((; checkpoint, keywords...)))
        create(Result, context, dataset) do opened, out
            @call dataset_run(dataset::Ptr{Cvoid}, opened::Ptr{Cvoid}, options::Ptr{Cvoid}, out::Out)
        end
    end
end

"The model of one method, out of a run's."
function part(model::Model, method)
    create(out -> @call(model_part(model::Ptr{Cvoid}, text(method)::Cstring, out::Out)), Model)
end

"Applies a model to any cells. Features are matched by name."
function apply(model::Model, dataset::Dataset; context::Context = Context(), keywords...)
    options = Options(keywords)
    create(Result, context, model, dataset) do opened, out
        @call model_apply(model::Ptr{Cvoid}, opened::Ptr{Cvoid}, dataset::Ptr{Cvoid},
            options::Ptr{Cvoid}, out::Out)
    end
end

"""
    analyse(model, dataset, analysis; context, options...)

A velocity model offers `:differential`, `:dynamics`, `:drivers`, `:perturb`, `:peaks` and
`:direction`; a network offers `:evaluate`; a run's model offers all
these and `:knockout`.
"""
function analyse(model::Model, dataset::Dataset, analysis; context::Context = Context(), keywords...)
    options = Options(keywords)
    create(Result, context, model, dataset) do opened, out
        @call model_analyse(model::Ptr{Cvoid}, opened::Ptr{Cvoid}, dataset::Ptr{Cvoid},
            text(analysis)::Cstring, options::Ptr{Cvoid}, out::Out)
    end
end

"An analysis that needs no model: `:links` tests which peaks follow which genes."
function analyse(dataset::Dataset, analysis; context::Context = Context(), keywords...)
    options = Options(keywords)
    create(Result, context, dataset) do opened, out
        @call dataset_analyse(dataset::Ptr{Cvoid}, opened::Ptr{Cvoid}, text(analysis)::Cstring,
            options::Ptr{Cvoid}, out::Out)
    end
end

"What the model itself holds: rates, edges or scores, and its options."
function describe(model::Model; context::Context = Context())
    create(Result, context, model) do opened, out
        @call model_describe(model::Ptr{Cvoid}, opened::Ptr{Cvoid}, out::Out)
    end
end

"Joins all the shards of one network or prediction into the model that one run would give."
function Base.merge(first::Model, others::Model...; context::Context = Context())
    shards = [first, others...]
    create(Model, context, shards...) do opened, out
        @call model_merge(
            opened::Ptr{Cvoid}, pointers(shards)::Ptr{Ptr{Cvoid}}, length(shards)::Csize_t, out::Out)
    end
end

"""
    save(path, model)

Writes the model's file, which every language and the command can load.
"""
save(path::AbstractString, model::Model) = @call model_save(model::Ptr{Cvoid}, path::Cstring)

"Loads a model's file."
load_model(path::AbstractString) = create(out -> @call(model_load(path::Cstring, out::Out)), Model)

function Model(bytes::Vector{UInt8})
    create(out -> @call(model_from_bytes(bytes::Ptr{UInt8}, length(bytes)::Csize_t, out::Out)), Model)
end

function Base.Vector{UInt8}(model::Model)
    bytes, size = Ref{Ptr{UInt8}}(), Ref{Csize_t}()
    @call model_to_bytes(model::Ptr{Cvoid}, bytes::Ref{Ptr{UInt8}}, size::Ref{Csize_t})
    try
        copy(unsafe_wrap(Vector{UInt8}, bytes[], size[]))
    finally
        @ccall libomikin.omikin_bytes_free(bytes[]::Ptr{UInt8})::Cvoid
    end
end

// Builds a whole AllenNLP config from a flat object of settings. docs/training.md lists them.
// QFSUM_SETTINGS, a JSON object, overrides any setting.
local env(name, default) = if std.extVar(name) == '' then default else std.extVar(name);

// Each sample's validation set. It must never choose the best checkpoint of a run on other data.
local samples = {
  'fixtures/news.train.jsonl': 'fixtures/news.val.jsonl',
  'fixtures/lcsts.train.txt': 'fixtures/lcsts.val.txt',
};
local is_sample(path) = std.isString(path) && path in samples;

// These are left to the components, whose own defaults apply unless a config sets them.
local passed_on = [
  // Data and labels
  'titles', 'min_rating', 'exclude', 'skip_bad_records', 'max_train_records', 'max_validation_records', 'unit',
  'oracle', 'oracle_sentences', 'graded_labels', 'generated_queries', 'teachers', 'sampled_windows',
  // The encoder and its input
  'encoder', 'encoder_layers', 'encoder_dropout', 'attention_dropout', 'freeze_encoder', 'characters_from',
  'vocabulary_from', 'markers', 'window_tokens', 'whole_document', 'query_tokens', 'segments', 'lexical',
  'match_characters', 'english_or_chinese',
  // The network
  'branches', 'pool_tokens', 'sentence_layers', 'sentence_heads', 'sentence_feedforward', 'sentence_dropout',
  'sentence_encoder', 'initializer', 'precision',
  // Summaries
  'num_sentences', 'target_words', 'focus', 'question_focus', 'focus_growth', 'length_penalty', 'long_unit_tokens', 'max_overlap',
  'chinese_rouge',
  // Training and pre-training
  'teacher', 'teacher_weight', 'stage_1_share', 'salience_weight', 'relevance_weight', 'token_weight', 'validation_metric',
  'keep_best', 'batch_tokens', 'warmup', 'decay', 'devices', 'masking', 'geometric_p',
];

// What learns from a thousand documents to a full corpus. The counts are for one stage.
local recipe = {
  pool_tokens: if self.branches == null then true,  // Branches always pool.
  lexical: true,
  oracle: 'bertsum',
  oracle_sentences: 3,
  graded_labels: 0.5,
  encoder_dropout: 0,
  passes: 1,
  accumulation: 1,
  learning_rate: 1e-4,
  head_learning_rate: 5e-4,
  decay: 'linear',
  warmup: 0.1,
  validations: if is_sample(self.train) then 2 else 4,
  // With `lexical`, relevance is learned in far fewer updates than salience.
  stage_1_share: if !is_sample(self.train) then 0.25,
};
// Gives the recipe's choices back to the components, for the configs that make their own.
local without_recipe = { [key]: null for key in passed_on if key in recipe };

local defaults = { [key]: null for key in passed_on } + {
  reader: 'qfsum_cnn_dm',
  model: 'qfsum_extractor',
  train: 'fixtures/news.train.jsonl',
  validation: if is_sample(self.train) then samples[self.train],
  hold_out: true,
  query_source: 'title',
  strategy: 'single_stage',
  min_updates: 6,
  max_updates: 50000,
  seed: 13,
  word_tokens: 0,
  min_word_count: 5,
} + recipe;

local overrides = std.parseJson(env('QFSUM_SETTINGS', '{}'));

local resolve(settings) =
  local unknown = std.setDiff(std.objectFields(settings + overrides), std.objectFields(defaults));
  assert unknown == [] : 'unknown settings: ' + std.join(', ', unknown);
  defaults + settings + overrides + {
    train: env('QFSUM_TRAIN', super.train),
    validation: env('QFSUM_VALIDATION', super.validation),
    encoder: env('QFSUM_ENCODER', super.encoder),
    teacher: env('QFSUM_TEACHER', super.teacher),
  };

local why_idle = {
  teacher: 'a single stage has no teacher; set strategy to gtm or dtm',
  teacher_weight: self.teacher,
  stage_1_share: self.teacher,
  generated_queries: 'it is empty; give it a field, such as {"copies": 1}',
  branches: 'it is empty; give it a field, such as {"exit_below": 0}',
  max_validation_records: 'no validation data is given',
  hold_out: 'validation data is given, so none is held out',
  min_word_count: 'it needs word_tokens, in pre-training',
  geometric_p: 'it needs span masking, in pre-training',
};

local held_out(s) =
  assert std.isBoolean(s.hold_out) : "'hold_out' must be true or false";
  if s.hold_out then { held_out: true };

// A setting does nothing if the config comes out the same without it. The recipe's and those of
// the `shared` blocks are meant for several kinds of run, and may.
local checked(build, settings, shared=[]) =
  local s = resolve(settings);
  local config = build(s);
  local sources(key) = [block for block in shared if key in block] + (if key in settings then [] else [{}]);
  local is_inherited(key) =
    !(key in overrides) && std.member([(defaults + block + { train: s.train })[key] for block in sources(key)], s[key]);
  local unset = defaults + without_recipe + { train: s.train };
  local idle = [
    "'%s' would do nothing: %s" % [key, std.get(why_idle, key, 'this kind of run does not use it')]
    for key in std.objectFields(s)
    if !is_inherited(key) && s[key] != unset[key] && build(s { [key]: unset[key] }) == config
  ];
  assert idle == [] : std.join('. ', idle);
  // Another config may extend this one with a train_data_path of its own.
  config + if is_sample(s.train) && s.validation == samples[s.train] then {
    validation_data_path: if self.train_data_path == s.train then super.validation_data_path else held_out(s),
  } else {};

local encoder(s) = {
  name: s.encoder,
  layers: s.encoder_layers,
  dropout: s.encoder_dropout,
  attention_dropout: s.attention_dropout,
  characters_from: s.characters_from,
  vocabulary_from: s.vocabulary_from,
};

local run(s, reader, model) =
  local is_taught = s.strategy != 'single_stage';
  local stages = if is_taught && s.teacher == null then 2 else 1;
  local stage_1_epochs = if s.stage_1_share != null then std.ceil(s.stage_1_share * s.validations);
  local corpus = {
    titles: s.titles,
    min_rating: s.min_rating,
    skip_bad_records: s.skip_bad_records,
  };
  local loader = { type: 'qfsum_token_budget', max_tokens: s.batch_tokens };
  std.prune({
    random_seed: s.seed,
    numpy_seed: s.seed,
    pytorch_seed: s.seed,
    train_data_path: s.train,
    // The limit goes with the path, since `evaluate` shares the validation reader.
    validation_data_path: if s.validation != null then { path: s.validation, max_records: s.max_validation_records } else held_out(s),
    dataset_reader: corpus { max_instances: s.max_train_records, exclude: s.exclude } + reader(true),
    validation_dataset_reader: corpus + reader(false),
    vocabulary: { type: 'empty' },
    // The readers take the encoder and the layout from here.
    model: { encoder: encoder(s), precision: s.precision, initializer: s.initializer } + model,
    data_loader: loader {
      passes: s.passes,
      min_updates: s.min_updates,
      max_updates: s.max_updates,
      validations: s.validations,
      accumulation: s.accumulation,
    },
    validation_data_loader: loader,
    distributed: { cuda_devices: s.devices },
    trainer: {
      num_epochs: s.validations + if stages == 1 then 0 else if stage_1_epochs == null then s.validations else stage_1_epochs,
      num_gradient_accumulation_steps: s.accumulation,
      validation_metric: s.validation_metric,
      grad_norm: 5.0,
      optimizer: {
        type: 'qfsum_fused_adam',
        lr: s.head_learning_rate,
        parameter_groups: [[['encoder\\.transformer\\.|salience_layers|passage_head'], { lr: s.learning_rate }]],
      },
      learning_rate_scheduler: {
        type: 'qfsum_stagewise',
        stages: stages,
        stage_1_epochs: if stages == 2 then stage_1_epochs,
        warmup: s.warmup,
        decay: s.decay,
      },
      checkpointer: {
        type: 'qfsum_atomic',
        keep_most_recent_by_count: 1,
        // Ranks' clocks would disagree, so they save only at validations.
        save_every_num_seconds: if s.devices == null then 900,
      },
      callbacks: [
        { type: 'tensorboard', summary_interval: 10, should_log_parameter_statistics: false },
        { type: 'qfsum_' + s.strategy, keep_best: s.keep_best }
        + (if is_taught then { weight: s.teacher_weight, teacher: s.teacher, stage_1_epochs: stage_1_epochs } else {}),
      ],
      run_confidence_checks: false,
    },
  });

{
  extractor(settings)::
    local s = resolve(settings);
    assert s.branches == null || s.strategy == 'single_stage' : "a branched model trains in one stage; remove 'strategy'";
    assert s.sampled_windows == null || s.salience_weight == 0 : "'sampled_windows' trains no salience; set 'salience_weight' to 0";
    checked(extractor, settings),
  pretraining(settings):: checked(pretraining, settings, shared=[$.lcsts, $.paper_lcsts]),

  local extractor(s) =
    local layout = {
      [key]: s[key]
      for key in ['markers', 'window_tokens', 'whole_document', 'query_tokens', 'segments', 'lexical', 'match_characters', 'english_or_chinese']
    };
    run(
      s,
      function(is_training) {
        type: s.reader,
        unit: s.unit,
        query_source: s.query_source,
        labels: { objective: s.oracle, max_sentences: s.oracle_sentences, graded: s.graded_labels },
        // The validation reader also serves `evaluate`, which must score the queries as given.
        generated_queries: if is_training then s.generated_queries,
        teachers: if is_training then s.teachers,
        sampled_windows: if is_training then s.sampled_windows,
      },
      {
        type: s.model,
        layout: layout,
        architecture: {
          layers: s.sentence_layers,
          heads: s.sentence_heads,
          feedforward: s.sentence_feedforward,
          dropout: s.sentence_dropout,
          pool_tokens: s.pool_tokens,
          token_head: if s.token_weight != null then s.token_weight > 0,
        },
        sentence_encoder: s.sentence_encoder,
        freeze_encoder: s.freeze_encoder,
        branches: s.branches,
        objective: { salience: s.salience_weight, relevance: s.relevance_weight, tokens: s.token_weight },
        selection: {
          [key]: s[key]
          for key in ['num_sentences', 'target_words', 'focus', 'question_focus', 'focus_growth', 'length_penalty', 'long_unit_tokens', 'max_overlap']
        },
        metric: { type: 'qfsum_rouge', chinese: s.chinese_rouge },
      }
    ),

  local pretraining(s) =
    assert s.strategy == 'single_stage' : "pre-training has one stage; remove 'strategy'";
    run(
      s,
      function(is_training) {
        type: 'qfsum_masked_text',
        window_tokens: s.window_tokens,
        token_indexer: {
          type: 'qfsum_span_masking',
          strategy: s.masking,
          geometric_p: if s.masking != 'token' then s.geometric_p,
          words_as_tokens: s.word_tokens > 0,
          fixed: !is_training,
        },
      },
      { type: 'qfsum_masked_lm' }
    ) + if s.word_tokens == 0 then {} else {
      datasets_for_vocab_creation: ['train'],
      vocabulary: { max_vocab_size: { words: s.word_tokens }, min_count: { words: s.min_word_count } },
    },

  // What the bundled model's configs share.
  bundled:: without_recipe {
    reader: 'qfsum_records',
    query_source: 'query',
    oracle: 'bertsum',
    oracle_sentences: 3,
    graded_labels: 0.5,

    encoder_dropout: 0,
    branches: { exit_below: 0.08 },
    markers: 0,
    window_tokens: 320,
    query_tokens: 128,
    segments: 'query',
    lexical: true,
    match_characters: true,
    english_or_chinese: true,
    sentence_layers: 1,
    sentence_feedforward: 768,
    token_weight: 0.03,

    focus: 0.45,
    question_focus: 0.9,
    focus_growth: 0.5,
    length_penalty: 0.6,
    long_unit_tokens: 90,

    passes: 1,
    accumulation: 1,
    batch_tokens: 8000,
    decay: 'linear',
    warmup: 0.05,
    validations: 2,
    keep_best: 1,
  },

  // What the Chinese configs share. On whole sentences, a small corpus teaches only position.
  lcsts:: chinese {
    unit: 'clause',
    num_sentences: 2,
    batch_tokens: 2000,
  },

  // The English paper's settings. With no `passes` a stage takes all of `max_updates`.
  paper:: without_recipe {
    whole_document: false,
    oracle: 'paper',
    attention_dropout: 0.1,
    passes: if is_sample(self.train) then 2,
    max_updates: 50000,
    accumulation: 2,
    batch_tokens: 3000,
    decay: 'paper',
    warmup: 0.2,
    // Only ceilings: with 10,000 updates of warm-up, the schedule peaks at 2e-5.
    learning_rate: 1e-4,
    head_learning_rate: 5e-4,
    validations: if is_sample(self.train) then 2 else 10,
  },

  // The Chinese paper's. It warms up for 10,000 of 100,000 updates, and validates every 1,000.
  paper_lcsts:: $.paper + chinese {
    num_sentences: 1,
    oracle: 'bertsum',
    oracle_sentences: 1,
    warmup: 0.1,
    validations: if is_sample(self.train) then 2 else 100,
    // Part II, which validates, is a sample of Part I.
    exclude: if !is_sample(self.train) && std.isString(self.validation) then self.validation,
  },

  local chinese = {
    reader: 'qfsum_lcsts',
    train: 'fixtures/lcsts.train.txt',
    encoder: 'google-bert/bert-base-chinese',
    query_source: 'query',
    query_tokens: 0,
    markers: 1,
    max_updates: 100000,
  },
}

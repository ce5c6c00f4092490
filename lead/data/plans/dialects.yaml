# How plans are written. schemas/plan_dialects.toml describes each field, and docs/plans.md the rules.

outlines:
  - name: a spec-kit task list
    forms: [box, heading]
    step: 'T-?(?:[0-9]{2,4}|XXX)[a-z]?(?:\.[0-9]+)?'
    anywhere: true
  - name: a plan with Task or Step headings
    forms: [heading]
    step: '(?&task)|(?=(?:task|step): )'
    group: '(?&phase)'
  - name: a numbered checklist, as Kiro and OpenSpec write
    forms: [box]
    group: '[0-9]{1,3}(?:\.[0-9]{1,3})*+[a-z]?(?=[.):*]|(?<=\.[0-9]|\.[0-9]{2}|\.[0-9][a-z])\s)'
    anywhere: true
  - name: a plan with Phase headings
    forms: [heading]
    group: '(?&phase)|(?:slice|wave)(?&id)'
    unless: '^(?:outline & research|design & contracts)'
  - name: a plan with PR or Track headings
    forms: [heading]
    step: '(?:pr|plan|commit|track|workstream|chunk|week|day|checkpoint|iteration|batch|fix|change|work package|wp)(?&id)|第(?&id) ?[周週天]'
  - name: a roadmap of versions
    forms: [heading]
    titled: '\b(?:roadmap|to[ -]?do)\b'
    step: 'v[0-9]{1,3}(?:\.[0-9x]{1,3})++'
  - name: a table of sub-plans or phases
    forms: [row]
    under: '^(?:(?:#|id|no\.?|order)\|)?(?:(?:sub[ -]?)?plano?|sp|phase|milestone|stage|step|task|batch|chunk|wave|sprint|workstream|fase)s?(?: ?(?:#|id|name|file))?\||\|sub[ -]?plan\|'
    step: '(?:[\w-]+ )?(?:[a-z]{1,3}|sub-?plan)?(?&id)|(?-i:[A-Z])(?=: )'
  - name: a table of sub-plans or tasks
    forms: [row]
    under: '^(?:sub[ -]?plans?\||(?:plan|phase|milestone|stage|step|task|deliverable)s?(?: (?:doc\w*|file|name))?\|(?:.*\|)?(?:status|depends on|dependencies)\|)'
    step: ''
  - name: a table of sub-plans or tasks
    forms: [row]
    under: '^(?:#|id|no\.?|order|seq|wave|序号|编号|顺序)\|(?:(?:.*\|)?(?:plan(?: file| doc\w*)?|depends on|dependencies|prerequisites?|计划|任务|依赖)\||(?:file|doc\w*|work\w*|feature|deliverable|title)\|(?:.*\|)?status\|)|^order\|'
    step: '(?:[\w-]+ )?(?:[a-z]{1,3})?(?&id)(?:st|nd|rd|th|[tdh])?'
  - name: a list of named steps
    forms: [box, item, line]
    step: '(?&task)(?=[*_\s]*+[:：.(—–-])'
    group: '(?&phase)(?=[*_\s]*+[:：.(—–-])'
  - name: a list of named phases
    forms: [box, item, line]
    group: '(?&phase)(?=[*_\s]*+[:：.(—–-])'
  - name: a plan with numbered headings
    forms: [heading]
    under: '(?&work)(?: \(.*\))?\W*$|^[\W0-9]*(?:(?:detailed|action|execution|work) )?plan\W*$|\bfiles? to (?:modify|change|edit|update)\W*$'
    step: '(?&number)'
  - name: a plan with numbered headings
    forms: [heading]
    step: '(?&number)'
    loose: true
  - name: a checklist
    forms: [box]
    step: ''
  - name: a numbered list of steps
    forms: [item]
    under: '(?:(?&work)|\b(?:milestones|plano?|roadmap|(?:execution|build|priority|suggested|recommended|work|development) (?:order|sequence)|order of \w+))(?: \(.*\))?\W*$|^$'
    step: '[0-9]{1,3}(?=\.)'
  - name: a plan with lettered or labelled sections
    forms: [heading]
    step: '(?!(?&remark))(?:(?:\p{L}++(?= )(?&id)|(?-i:[A-Z]))(?=[*_\s]*+[:：.)—–]| - )|(?-i:[A-Z]{1,3}[.-]?[0-9]{1,2})(?:[.-][0-9]{1,2})?(?=[.):：]|\s[—–-]\s|(?-i: \p{Lu})))'
    loose: true
  - name: a plan with a heading for each step
    forms: [heading]
    under: '^[\W0-9]*(?:[a-z][.)] )?(?:implementation )?(?:steps|tasks|phases|milestones)\W*$'
    step: ''
  - name: a list of things to do
    forms: [item]
    titled: '\bto[ -]?dos?(?: list)?\W*$'
    step: ''
  - name: a list of things to do
    forms: [item]
    under: '^[\W0-9]*(?:[a-z][.)] )?(?:steps|tasks|phases|to[ -]?dos?(?: list)?|backlog|done)\W*$'
    step: ''
  - name: a numbered list of steps
    forms: [item]
    step: '[0-9]{1,3}(?=\.)'
    loose: true
  - name: a list of bullets
    forms: [item]
    step: ''

trackers:
  - name: Task Master's tasks
    list: tasks
    tags: tags
    tag: master
    id: id
    title: title
    status: status
    body: [description, details, testStrategy]
    parts: subtasks
    links: dependencies
  - name: beads' issues
    id: id
    title: title
    status: status
    body: [description, design, acceptance_criteria, notes]
    type: issue_type
    groups: [epic, milestone]
    records: [event]
    links: dependencies
    link_target: depends_on_id
    link_type: type
    blocking: [blocks, waits-for]
    parent: parent-child

states:
  - state: open
    words: '[^\p{L}]*+(?:open|pending|queued|to[ -]?do|not (?:yet|started|done)|planned|ready|active|next|in[ _-]?progress|wip|partial(?:ly)?|mostly|hooked)\b|[*_\s]*+[⬜☐🔲]'
  - state: postponed
    words: '[^\p{L}]*+(?:deferred|postponed|on hold|(?:in[ _-])?review|pinned)\b'
  - state: blocked
    words: '[^\p{L}]*+blocked\b'
  - state: done
    words: '[^\p{L}]*+(?:done|completed?|finished|closed|merged|shipped|landed|implemented|resolved|delivered|skipped|cancell?ed|dropped|abandoned|obsolete|folded|fixed|pass(?:ed)?|superseded|won.?t ?(?:fix|do)|tombstone|conclu[ií]d[oa]|complet(?:ad)?[oa]|terminée?|erledigt|готово|выполнено|завершено?|已?完成|完了|완료)\b|[*_\s]*+(?:[✅✓✔☑]|~~|\[x\]|100 ?%)'

terms:
  - '(?<id>[\s#-]*+(?:[0-9]{1,4}[a-z]?|[一二三四五六七八九十]++|(?<= )(?:one|two|three|four|five|six|seven|eight|nine|ten)\b|(?<=[\s-])(?-i:[IVX]{1,4}|[A-Z]{1,2}-?[0-9]{1,4}[a-z]?|[A-Z]))(?:\.(?:[0-9]{1,4}[a-z]?|bis|[a-z]\b)|-(?-i:[0-9]{1,2}|[A-Z])\b)*)'
  - '(?<number>[0-9]{1,3}(?:\.[0-9]{1,3})*+[a-z]?(?=[.):、\x{FE0F}\x{20E3}]|\s[—–-]\s|(?<=\.[0-9]|\.[0-9]{2})\s))'
  - '(?<task>(?:(?:sub-?)?(?:task|step)|story|paso|passo|tarea|tarefa|tâche|étape|schritt|aufgabe|krok|bước|шаг|задача|步[骤驟]|任[务務]|ステップ|タスク)(?&id)|第(?&id) ?步)'
  - '(?<phase>(?:phase|milestone|epic|stage|sprint|sub-?plan|sp|m(?=[0-9])|fa[sz][ea]|etapa?|giai đoạn|этап|фаза|[阶階]段|里程碑|フェーズ|단계)(?&id)|第(?&id) ?[阶階]段|[0-9]{1,2}단계)'
  - '(?<work>\b(?:steps|tasks|phases|changes|fixes|implementation(?: plan| order| sequence)?|(?:work|task) breakdown|(?:work|action) items|to[ -]?do|(?:pasos|passos|étapes|kroki|langkah|шаги|кроки)(?: [\p{L}’]++){0,2}|tareas|tarefas|schritte|stappen|задачи|завдання)|步[骤驟]|任[务務]|(?:实施|实现|执行|开发)(?:计划|顺序|方案)|(?:改动|修改|变更)(?:内容|清单|方案)?|待办|手順|実装順序?|タスク|(?:구현|작업) (?:순서|단계|계획))'
  # The reader uses the rest itself. Headings that give an order, dependencies or checks:
  - '(?<order>\b(?:order(?:ing)?|sequenc(?:e|ing)(?! diagram)|critical path|dependency (?:graph|map|chain)|orden|ordem|ordre|reihenfolge|порядок)\b|[顺順]序|순서)'
  - '(?<dependencies>\b(?:depend[eê]n\w+|зависимости)\b|依[赖存]|의존)'
  - '(?<checks>\b(?:gates?|checkpoints?|criteria|\w*kriterien|test(?:ing)? checklist|done when|definition of done|acceptance|stop conditions|success metrics|sign-?off)\b|验收|驗收)'
  - '(?<verification>^[0-9].*\b(?:verification|validation)\b)'
  - '(?<surely_steps>^[\W0-9]*+(?:(?:implementation|execution|build) (?:steps|order|plan|sequence)|steps|tasks)\W*$)'
  - '(?<waves>"waves"\s*+:)'
  # The words before a step that must come first:
  - '(?<comes_after>\b(?:depends?|needs?|requires?|after|blocked by)\b|←|<-|依[赖存])'
  - '(?<needs_words>^\W*+(?:(?&task)|(?&phase)) (?&comes_after)(?! (?:on )?no))'
  # The heading in spec-kit's template, under which the order of the tasks is only explained:
  - '(?<usual_order>^dependencies (?:&|and) execution order$)'
  # A box whose mark is not known. In spec-kit's notes, `[P]` only explains the mark for parallel tasks:
  - '(?<unknown_box>^\[[^P]\] )'
  # A labelled heading that is no work, and a line that only refers to the steps:
  - '(?<remark>^\W*+(?:option|alternative|approach|requirement|scenario|example|appendix|risk|decision|question|gate|gap|finding|problem|issue|test|case|flow|principle|rule|table|figure)\b|^[0-9]++\. .*\b(?:(?&phase)|(?&task))\b|: [0-9]++ tasks\b)'
  # The start of a sentence such as "Steps 1-3 are complete", and its end:
  - '(?<sentence_start>(?:^|[.:;][*_]*+ )[^\p{L}]*+)'
  - '(?<are_done> (?:are )?(?:all |now )?(?:done|completed?|finished|built|implemented|shipped|merged)\b)'
  # A status of the whole file which says that all its work is done:
  - '(?<all_done>^[^\p{L}]*+(?:done|completed?|implemented|shipped|merged)(?!.*\b(?:ready|pending|await\w*|except|remain\w*|partial\w*|not|but)\b)(?: ?[(—–]| - |[^\p{L}]*+(?:\(|$|(?:on|in) )))'
  # What looks like a status in a title:
  - '(?<status_like>(?-i:\b(?!REQUIRED|RECOMMENDED|ADVANCED|DETAILED)(?:[A-Z]{3,}ED|DONE|SKIP|OBSOLETE|MAYBE|LATER|HOLD|WONTFIX|N/A)\b)|(?<=[(\[]|[—–-] )(?!required|recommended|advanced|detailed|needed|based|grouped|sorted|used|shared|generated|inspired)(?:(?-i:\p{L}\p{Ll}{2,}ed)|done|skip|obsolete|maybe|later|optional|stretch|waiting|not needed|n/a)(?=[)\],:;]| (?:to|by|until|in|for|on) |$)|[❌⏸🚫⛔])'
  # The start of a title that asks for work, and a heading under which things are only described:
  - '(?<action>(?:add|adjust|apply|build|change|clean|configure|connect|convert|create|define|delete|deploy|disable|document|drop|enable|enhance|ensure|expose|extend|extract|finish|fix|generate|handle|harden|hook|implement|improve|initiali[sz]e|install|integrate|introduce|make|merge|migrate|modify|move|new|optimi[sz]e|polish|port|prepare|publish|refactor|register|remove|rename|replace|rewrite|run|scaffold|set ?up|ship|simplify|split|support|switch|test|update|upgrade|verify|wire|write|cr[ei]ar|agregar|añadir|adicionar|a[ct]{1,2}ualizar|implementar|configurar|ajouter|créer|добавить|создать|обновить|исправить|реализовать)\b|新[增建]|添加|增加|创建|更新|修[改复]|实现|删除|移除|重构|优化|配置|集成|迁移|编写|.{0,60}(?:追加|作成|実装|修正|추가|구현|수정|생성)\W*$|[^\]]{1,80}\]\([^()]+\.md\))'
  - '(?<description>\b(?:ar[cq][hu]ite\w+|overview|background|current|existing|problems?|findings|analysis|decisions|principles|goals|requirements|options|alternatives|features|flows?|workflow|pipeline|how|usage|examples?|rules|notes|references|contents|testing)\b|架构|概述|背景|现状|当前|问题|目标|原则|流程|特性)'
  # The title of a document's chapter, which shows that its numbered neighbours are no steps either:
  - '(?<chapter>^(?:[\w-]+ ){0,2}(?:overview|summary|goals?|objectives?|context|background|introduction|purpose|scope|architecture|design(?! system)|problems?|motivation|requirements|risks?|stack|structure|decisions|questions|dependencies|notes|steps|tasks|phases|plan|roadmap|contents)\b|^current\b|概述|背景|目标|架构|现状)'
step_sections: '(?&work)|\b(?:to[ -]?dos|task|backlog|roadmap|milestones|progress|remaining|work|priorities)\b|未完成|^[\W0-9]*(?:(?:\w+ )?plan|checklist)\W*$'
asides: '^[^\p{L}]*+(?:[a-z][.)] )?(?:(?:\w+ (?:[/&] )?)?(?:acceptance|success|exit|completion|done) (?:criteria|metrics|checklist)|(?:erfolgs|abnahme|akzeptanz)kriterien|acceptance|definitions? of done|done when|appendix|sign-?off|stop conditions|(?:phase|quality|release) gates\b|(?:\w+ )?(?:verification|validation)(?: (?:checklist|steps|plan))?\W*$|test(?:ing)? (?:plan|strategy|checklist|coverage)|tests per|manual test|(?:self-)?review (?:checklist|notes)|out of scope|non-?goals|future|risks?\b|rollback|open questions|common tasks|troubleshooting|prerequisites|(?:quality|qa|security|review|approval) checklist|constitution check|crit[eé]rios de|критерии|.{0,4}(?:测试策略|成功[指标][标准]|检查点|验收|验证|驗收|検証|검증|风险)|dependencies\b|parallel (?:example|execution|opportun)|(?:\w+ )?estimates?\b)'
done_sections: '^[^\p{L}]*+(?:(?:recently |already )?(?:done|completed|finished|shipped|implemented|resolved|delivered)\b|(?:changes|fixes) (?:made|applied)|what (?:was|has been|we) (?:done|did|built|implemented|changed)|archive|已完成|완료된)'
dropped: '^\W*+(?:skipped|cancell?ed|dropped|abandoned|obsolete|superseded|won.?t)|^~~'
mark: '(?|([✅✓✔☑].*|[⬜🔲])|^(?:[^~]{0,16}[:.] )?[*_]*+(~~)|[(（\[][^\w()\[\]✅✓✔☑]{0,4}([\p{L}_]{2,}+(?: hold| progress)?)(?:[)）\]]|,? [0-9—–-][^()]{0,40}\))|\s[—–-] [^\w✅✓✔☑]{0,5}(\w+(?: hold| progress)?)[*_.]*+$|\s[—–-] [*_]*+(?-i:(DEFERRED|BLOCKED|DONE|COMPLETED?))\b|\s(?-i:(DONE|COMPLETED?))[*_.!]*+$)'
status: '(?:^[^\p{L}]*+|[|·] [*_]*+)(?:status|state|estado|statut|статус|状[态態]|상태)(?: \([^()]*+\))?[*_]*+ ?[:：][*_`\s]*+(.+)'
status_column: '^(?:(?:\w+[_ ])?status|state|done|progress|estado|statut|stato|статус|状[态態]|狀態|ステータス|상태|trạng thái)'
claims_done: '✅|\b(?:done|completed?|built|implemented|shipped|merged|superseded)\b'
needs: '(?:^[^\p{L}]*+|[|·] [*_]*+)(?:depends(?: on)?|dependenc(?:y|ies)|blocked by)[*_]*+ ?:[*_`\s]*+((?:(?![.;,] [*_]*+\w+(?: \w+)?[*_]*+:)[^|·])*+)'
also_needs: '\b(?:depends on|blocked by|(?<=[(\[])(?:after|requires|needs|deps)):? ([^()\]]*+)'
parallel: '\[P\]|\(P\)|[(\[](?:in )?parallel[)\]]'

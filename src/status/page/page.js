// Draws a snapshot. Users' text enters the page only as text nodes.
'use strict';

const byId = (id) => document.getElementById(id);
const sum = (items, of) => items.reduce((total, item) => total + of(item), 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);

let job = null;   // The latest snapshot.
let rows = [];    // The timeline: {host, attempts} for each worker.
let zoom = null;  // The [from, to] seconds that the timeline shows.

// ---- Words and elements

const count = (number) => number.toLocaleString('en-US');

function bytes(number) {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  let unit = 0;
  for (; number >= 999.5; ++unit) number /= 1000;
  return `${number.toFixed(unit > 0 && number < 9.95 ? 1 : 0)} ${units[unit]}`;
}

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${Number(seconds.toFixed(seconds < 10 ? 2 : 1))} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)}m ${whole % 60}s`;
  return `${Math.floor(whole / 3600)}h ${Math.floor(whole / 60) % 60}m`;
}

const endOf = (span) => span.ended ?? job.elapsed;
const lengthOf = (span) => Math.max(endOf(span) - (span.started ?? endOf(span)), 0);
const isIn = (stage) => (a) => a.phase === stage.phase && a.step === stage.step && a.round === stage.round;
const nameOf = (attempt) => `${stepOf(attempt)}${attempt.phase} ${attempt.task}`;
const hostOf = (index) => job.hosts[index] || 'this host';
const wentWrong = (attempt) => ['failed', 'vanished'].includes(attempt.state);

// What comes before the phase of a stage or an attempt; nothing in a job of one plain step.
function stepOf({step, round}) {
  const {number, repeats} = job.steps[step];
  return number && `step ${number}${repeats ? `, round ${round}` : ''}: `;
}

const lastReduce = () => job.stages.findLast((stage) => stage.phase === 'reduce');

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// Shows the section around `id` only if it has something to say.
function showSection(id, shown) {
  byId(id).closest('section').hidden = !shown;
  return shown;
}

function fillTable(id, headings, lines) {
  const row = (tag, cells) => element('tr', '', ...cells.map((cell) => element(tag, '', cell)));
  showSection(id, lines.length > 0);
  byId(id).replaceChildren(row('th', headings));
  for (const cells of lines) byId(id).append(row('td', cells));
}

// ---- Text

function showState(text, tone) {
  byId('state').textContent = text;
  byId('state').className = tone;
  document.title = `${job?.program ?? ''} ${text} - Millrace`;
}

// The attempt that kept a stage going long after its like were done, if any.
function findStraggler(stage) {
  const attempts = job.attempts.filter(isIn(stage)).filter((a) => a.state !== 'cancelled');
  if (attempts.length < 4) return null;
  attempts.sort((a, b) => lengthOf(a) - lengthOf(b));
  const median = lengthOf(attempts[attempts.length >> 1]);
  const longest = attempts.at(-1);
  const threshold = Math.max(1, 3 * median, lengthOf(stage) / 2);
  return lengthOf(longest) > threshold ? {longest, median} : null;
}

function showFindings() {
  const findings = [];
  const add = (tone, title, text) =>
    findings.push(element('div', `finding ${tone}`, element('b', '', title), text));
  if (job.error) add('failed', 'Error', job.error);
  if (job.needs_worker) add('warning', 'Waiting for a worker', `Start one with: ${job.worker_command}`);
  if (job.skew) {
    add('warning', 'Skew', `${stepOf(lastReduce())}Partition ${job.skew.partition} holds ` +
        `${bytes(job.skew.bytes)}, the others ${bytes(job.skew.typical_bytes)} on average. A frequent key is the usual cause; ` +
        'a combiner or a finer key helps.');
  }
  for (const stage of job.stages) {
    const straggler = findStraggler(stage);
    if (!straggler || (stage === lastReduce() && straggler.longest.task === job.skew?.partition)) continue;
    const {longest, median} = straggler;
    add('warning', 'Straggler', `${nameOf(longest)} on ${hostOf(longest.host)} has taken ` +
        `${duration(lengthOf(longest))}; the median ${stage.phase} takes ${duration(median)}.`);
  }
  const wrong = job.attempts.filter(wentWrong);
  if (wrong.length > 0 && !job.error) {
    add('warning', 'Retries', `${count(wrong.length)} of ${count(job.attempts.length)} attempts failed or ` +
        `lost their worker, which cost ${duration(sum(wrong, lengthOf))} of work.`);
  }
  if (job.skipped_records > 0) add('warning', 'Bad records', `${count(job.skipped_records)} skipped.`);
  if (job.task_status && job.state === 'running') add('running', 'Status', job.task_status);
  byId('findings').replaceChildren(...findings);
}

function stageCard(stage) {
  const partDone = stage.bytes > 0 ? stage.bytes_done / stage.bytes : stage.done / stage.tasks;
  const share = stage.done === stage.tasks ? 1 : Math.min(partDone, 0.99);
  const filled = element('div', '');
  filled.style.width = `${100 * share}%`;
  // Only this run's attempts: a resumed job inherits bytes that took it no time.
  const useful = job.attempts.filter(isIn(stage)).filter((a) => ['running', 'succeeded'].includes(a.state));
  const rate = lengthOf(stage) > 0 ? sum(useful, (a) => a.bytes) / lengthOf(stage) : 0;
  const left = job.state === 'running' && share < 1 && rate > 0 ? (stage.bytes - stage.bytes_done) / rate : 0;
  const figures = [
    [bytes(stage.bytes_done), 'read', true],
    [duration(lengthOf(stage)), 'time', stage.started !== null],
    [`${bytes(rate)}/s`, 'rate', rate > 0],
    [duration(left), 'left', left > 0],
    [count(stage.records_in), 'records in', stage.done > 0],
    [count(stage.records_out), 'records out', stage.done > 0],
    [bytes(stage.bytes_spilled), 'spilled', stage.bytes_spilled > 0],
    [count(stage.retries), 'retries', stage.retries > 0],
  ].filter(([, , shown]) => shown).map(([value, label]) =>
    element('div', '', element('b', '', value), element('small', '', label)));
  const running = stage.running > 0 ? `, ${count(stage.running)} running` : '';
  const tasks = element('small', '', `${count(stage.done)} of ${count(stage.tasks)} tasks${running}`);
  return element('section', stage.phase, element('h2', '', `${stage.phase} ${Math.floor(100 * share)}%`, tasks),
                 element('div', 'bar', filled), element('div', 'figures', ...figures));
}

// A row of cards for the step, under a title if the job has several steps or rounds.
function stepRow({number, program, repeats}, index) {
  const stages = job.stages.filter((stage) => stage.step === index);
  const state = stages.length === 0 ? 'not started' : repeats ? `round ${count(stages[0].round)}` : '';
  const title = element('h2', 'step', `Step ${number}: ${program}`, element('small', '', state));
  return element('div', '', number && title, element('div', 'row', ...stages.map(stageCard)));
}

// Adds only the new failures, so that what the reader opened or selected stays.
function showFailures() {
  const list = byId('failures');
  showSection('failures', job.failures.length > 0);
  const shown = new Set([...list.children].map((entry) => Number(entry.dataset.attempt)));
  for (const failure of job.failures.filter((f) => !shown.has(f.attempt))) {
    const attempt = job.attempts[failure.attempt];
    const title = `${nameOf(attempt)} on ${hostOf(attempt.host)} at ${duration(endOf(attempt))}`;
    const entry = element('details', attempt.state,
        element('summary', '', element('b', '', title), failure.message),
        ...[failure.message, failure.stderr].filter(Boolean).map((text) => element('pre', '', text)));
    entry.dataset.attempt = failure.attempt;
    entry.open = failure === job.failures.at(-1) && job.state === 'failed';
    list.prepend(entry);
  }
}

function showTables() {
  const longest = [...job.attempts].sort((a, b) => lengthOf(b) - lengthOf(a)).slice(0, 5);
  fillTable('longest', ['task', 'state', 'read', 'time'],
      longest.map((a) => [nameOf(a), a.state, bytes(a.bytes), duration(lengthOf(a))]));
  const byHost = job.hosts.map(() => []);
  for (const attempt of job.attempts) byHost[attempt.host]?.push(attempt);
  fillTable('hosts', ['host', 'attempts', 'failed', 'per worker'], byHost.map((attempts, host) => [
    hostOf(host), count(attempts.length), count(attempts.filter(wentWrong).length),
    `${bytes(sum(attempts, (a) => a.bytes) / (sum(attempts, lengthOf) || 1))}/s`]));
  const last = new Map(Object.entries(job.last_round_counters));
  const inLastRound = (name) => last.size > 0 ? [last.has(name) ? count(last.get(name)) : ''] : [];
  fillTable('counters', ['name', 'value', ...(last.size > 0 ? ['last round'] : [])],
      Object.entries(job.counters).map(([name, value]) => [name, count(value), ...inLastRound(name)]));
}

// ---- Charts

const MARGIN = {left: 76, right: 24, top: 8, bottom: 20};

// A cleared canvas whose plot spans `from` to `to`, with ticks named by `label`.
class Chart {
  constructor(id, from, to, label, smallestStep) {
    const canvas = byId(id);
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    Object.assign(this, {canvas, from, to, colours: {}, pen: canvas.getContext('2d')});
    this.width = canvas.clientWidth - MARGIN.left - MARGIN.right;
    this.height = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.pen.translate(MARGIN.left, MARGIN.top);
    this.pen.font = '11px system-ui, sans-serif';
    this.pen.textBaseline = 'middle';
    const rough = Math.max((to - from) * 70 / Math.max(this.width, 70), smallestStep);
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= rough);
    for (let tick = Math.ceil(from / step) * step; tick <= to; tick += step) {
      this.box('line', this.x(tick), 0, 1, this.height + 3);
      this.text(label(tick), this.x(tick), this.height + 12, 'center');
    }
  }

  x(value) { return (value - this.from) / (this.to - this.from) * this.width; }
  valueAt(event) { return this.from + (event.offsetX - MARGIN.left) / this.width * (this.to - this.from); }

  use(tone) {
    if (tone === this.tone) return;
    this.tone = tone;
    this.pen.fillStyle = this.colours[tone] ??= getComputedStyle(this.canvas).getPropertyValue(`--${tone}`);
  }

  box(tone, x, y, width, height) {
    this.use(tone);
    this.pen.fillRect(x, y, width, height);
  }

  text(text, x, y, align) {
    this.use('muted');
    this.pen.textAlign = align;
    this.pen.fillText(text, x, y, MARGIN.left - 8);
  }

  // Draws the vertical axis, and returns what turns a value into a height.
  scaleTo(top, label) {
    for (const share of [0, 0.5, 1]) {
      this.box('line', 0, this.height * (1 - share), this.width, 1);
      this.text(label(top * share), -8, this.height * (1 - share), 'right');
    }
    return (value) => value / (top || 1) * this.height;
  }

  // `describe` gives the tooltip's text for a mouse event, or nothing.
  onHover(describe) {
    const tooltip = byId('tooltip');
    this.canvas.onmouseleave = () => { tooltip.hidden = true; };
    this.canvas.onmousemove = (event) => {
      tooltip.textContent = describe(event) ?? '';
      tooltip.hidden = !tooltip.textContent;
      tooltip.style.left = `${Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20)}px`;
      tooltip.style.top = `${event.clientY + 16}px`;
    };
  }
}

const timeChart = (id) => new Chart(id, ...(zoom ?? [0, job.elapsed || 1]), duration, 0.001);

// Workers have no names, so each attempt takes the first free row of its host.
function packRows() {
  const byHost = [];
  for (const attempt of [...job.attempts].sort((a, b) => a.started - b.started)) {
    const hostRows = byHost[attempt.host] ??= [];
    const free = hostRows.find((row) => endOf(row.attempts.at(-1)) <= attempt.started);
    if (free) free.attempts.push(attempt);
    else hostRows.push({host: attempt.host, attempts: [attempt]});
  }
  return byHost.flat();
}

function toneOf(attempt) {
  if (wentWrong(attempt) || attempt.state === 'cancelled') return attempt.state;
  return attempt.backup ? 'backup' : attempt.phase;
}

function drawTimeline() {
  const height = Math.min(Math.max(rows.length, 2) * 22, 400);
  byId('timeline').style.height = `${height + MARGIN.top + MARGIN.bottom}px`;
  const chart = timeChart('timeline');
  const pitch = chart.height / Math.max(rows.length, 1);
  const thickness = pitch > 4 ? pitch * 0.84 : pitch;
  // The unusual attempts go on top, and wide enough to see among 100,000.
  const unusual = (attempt) => wentWrong(attempt) || attempt.backup;
  for (const onTop of [false, true]) {
    rows.forEach((row, index) => {
      for (const attempt of row.attempts) {
        if (unusual(attempt) !== onTop || endOf(attempt) < chart.from || attempt.started > chart.to) continue;
        const left = Math.max(chart.x(attempt.started), 0);
        const full = Math.min(chart.x(endOf(attempt)), chart.width) - left;
        const width = full > 4 ? full - 1 : Math.max(full, onTop ? 5 : 1);
        chart.box(toneOf(attempt), left, index * pitch, width, Math.max(thickness, onTop ? 5 : 0));
        if (attempt.backup) chart.box('backup', left, index * pitch, width, thickness / 3);
      }
    });
  }
  let labelledAt = -Infinity;
  rows.forEach((row, index) => {
    if (row.host === rows[index - 1]?.host || (index - labelledAt) * pitch < 12) return;
    labelledAt = index;
    chart.text(hostOf(row.host).slice(0, 12), -8, index * pitch + thickness / 2, 'right');
  });

  let dragStart = null;
  chart.canvas.onmousedown = (event) => { dragStart = event; chart.canvas.dataset.held = 'yes'; };
  chart.canvas.onmouseout = () => { dragStart = null; delete chart.canvas.dataset.held; };
  chart.canvas.onmouseup = (event) => {
    const dragged = dragStart && Math.abs(event.offsetX - dragStart.offsetX) > 4;
    zoom = dragged ? [dragStart, event].map((e) => Math.max(chart.valueAt(e), 0)).sort((a, b) => a - b) : null;
    if (zoom && zoom[1] - zoom[0] < 0.001) zoom = null;
    delete chart.canvas.dataset.held;
    drawCharts();
  };
  chart.onHover((event) => {
    const time = chart.valueAt(event);
    if (dragStart) return `zoom from ${duration(Math.max(chart.valueAt(dragStart), 0))} to here`;
    const row = rows[Math.floor((event.offsetY - MARGIN.top) / pitch)];
    const attempt = row?.attempts.find((a) => a.started <= time && time <= endOf(a));
    return attempt && `${nameOf(attempt)}${attempt.backup ? ' (backup)' : ''}: ${attempt.state}\n` +
        `${bytes(attempt.bytes)} in ${duration(lengthOf(attempt))} on ${hostOf(attempt.host)}`;
  });
}

// Spreads each attempt's bytes evenly over its time.
function drawThroughput() {
  const BINS = 100;
  const chart = timeChart('throughput');
  const step = (chart.to - chart.from) / BINS;
  const bins = Array.from({length: BINS}, () => ({sample: 0, map: 0, reduce: 0, copy: 0}));
  for (const attempt of job.attempts) {
    const [first, last] = [attempt.started, endOf(attempt)].map((time) => (time - chart.from) / step);
    for (let bin = Math.max(Math.floor(first), 0); bin < Math.min(last, BINS) && first < last; ++bin) {
      const overlap = Math.min(last, bin + 1) - Math.max(first, bin);
      if (attempt.bytes > 0) bins[bin][attempt.phase] += overlap * attempt.bytes / lengthOf(attempt);
    }
  }
  const totals = bins.map((bin) => sum(Object.values(bin), (rate) => rate));
  const heightOf = chart.scaleTo(largest(totals), (rate) => `${bytes(rate)}/s`);
  const edge = (bin) => Math.round(bin * chart.width / BINS);
  bins.forEach((bin, index) => {
    let top = chart.height;
    for (const [phase, rate] of Object.entries(bin)) {
      top -= heightOf(rate);
      chart.box(phase, edge(index), top, edge(index + 1) - edge(index), heightOf(rate));
    }
  });
  chart.onHover((event) => {
    const rate = totals[Math.floor((chart.valueAt(event) - chart.from) / step)];
    return rate === undefined ? null : `${bytes(rate)}/s at ${duration(chart.valueAt(event))}`;
  });
}

function drawPartitions() {
  const sizes = job.partition_bytes;
  if (!showSection('partitions', sizes.some((size) => size > 0))) return;
  const chart = new Chart('partitions', -0.5, sizes.length - 0.5, (tick) => String(tick), 1);
  const heightOf = chart.scaleTo(largest(sizes), bytes);
  sizes.forEach((size, index) => {
    const skewed = index === job.skew?.partition;
    const width = Math.max(0.8 * chart.width / sizes.length, skewed ? 3 : 1);
    chart.box(skewed ? 'vanished' : 'reduce', chart.x(index) - width / 2,
              chart.height - heightOf(size), width, heightOf(size));
  });
  chart.onHover((event) => {
    const index = Math.round(chart.valueAt(event));
    return sizes[index] === undefined ? null : `partition ${index}: ${bytes(sizes[index])}`;
  });
}

function drawCharts() {
  if (!job || byId('timeline').dataset.held) return;
  drawPartitions();  // First: whether it shows decides its neighbour's width.
  drawThroughput();
  drawTimeline();
}

// ---- Following the job

function show(snapshot) {
  job = snapshot;
  rows = packRows();
  byId('program').textContent = job.program;
  byId('overview').textContent =
    `${new Date(job.date).toLocaleString()} · ${duration(job.elapsed)} · output: ${job.output_dir}`;
  byId('phases').replaceChildren(...job.steps.map(stepRow));
  showFindings();
  showFailures();
  showTables();
  drawCharts();
  showState(job.state, job.state);
}

// The server holds each request for `wait` seconds, or until the job ends. A
// large job is asked less often, so that watching it costs it next to nothing.
async function follow() {
  for (let wait = 0; !job || job.state === 'running';) {
    const snapshot = await fetch(`status.json?wait=${wait}`).then((reply) => reply.json()).catch(() => null);
    if (!snapshot) return showState('connection lost', 'warning');
    show(snapshot);
    wait = Math.ceil((job.attempts.length + 1) / 10000);
  }
}

addEventListener('resize', drawCharts);
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', drawCharts);
const saved = JSON.parse(byId('snapshot').textContent);
if (saved) show(saved);
else follow();

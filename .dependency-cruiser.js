/** Imports point down this list, never up. */
const LAYERS = [
  'test',
  'hack',
  'cmd',
  'controlplane',
  'diagnostics',
  'controllers',
  'apiserver',
  'registry',
  'client',
  'openapi',
  'apis',
];

/** A pattern for the folders and everything in them. */
const within = (...folders) => `^(${folders.join('|')})(/|$)`;

const SOURCE = within(...LAYERS.slice(1));

const rules = [
  ...LAYERS.slice(1).map((layer, index) => ({
    name: `${layer}-imports-no-higher-layer`,
    comment: `Imports point down the layers: ${LAYERS.join(', ')}.`,
    from: { path: within(layer) },
    to: { path: within(...LAYERS.slice(0, index + 1)) },
  })),
  {
    name: 'generic-registry-stands-alone',
    comment: 'The API groups build on registry/generic/, so it imports nothing else of registry/.',
    from: { path: within('registry/generic') },
    to: { path: within('registry'), pathNot: within('registry/generic') },
  },
  {
    name: 'generic-code-knows-no-api-group',
    comment: "Generic code names nothing of Cozystack's. Have the caller pass in what it needs.",
    from: {
      path: within('apiserver', 'registry/generic', 'client', 'openapi', 'apis/(meta|codec|patch|cel|flowcontrol)'),
    },
    to: {
      path: within('apis/(apps|core|cozystack|sdn|helm|protection)'),
      // Two keywords of the schema language that openapi/ reads.
      pathNot: '^apis/cozystack/schema-extensions[.]ts$',
    },
  },
  {
    name: 'no-file-cycles',
    comment: 'Move what both files need into a third.',
    from: {},
    to: { circular: true },
  },
  {
    // This counts a subfolder as part of its parent, so hack/verify-folders.ts checks for cycles between those two.
    name: 'no-folder-cycles',
    comment: 'Move what both folders need into the lower one.',
    scope: 'folder',
    from: { path: SOURCE },
    to: { circular: true },
  },
  {
    name: 'express-only-in-apiserver',
    comment: 'Only apiserver/ knows express.',
    from: { path: SOURCE, pathNot: within('apiserver') },
    to: { path: 'node_modules/(@types/)?express(-serve-static-core)?/' },
  },
  {
    // node:net is allowed, since it has the parsers of IP addresses.
    name: 'no-io-in-apis-or-openapi',
    comment: 'These layers only compute. Do the I/O in a higher layer, and pass in the result.',
    from: { path: within('apis', 'openapi') },
    to: {
      path: [
        within('fs', 'http', 'https', 'http2', 'tls', 'dgram', 'dns', 'child_process', 'worker_threads'),
        'node_modules/(ws|@kubernetes/client-node)/',
      ],
    },
  },
  {
    name: 'shipped-code-loads-only-dependencies',
    comment: 'An installed copy has only the "dependencies" of package.json. Take only types from any other package.',
    from: { path: SOURCE, pathNot: within('hack') },
    to: { path: 'node_modules/', dependencyTypesNot: ['npm', 'type-only', 'type-import'] },
  },
  {
    name: 'unit-tests-start-no-control-plane',
    comment: 'A test that needs a control plane or a download is named *.test.ts, without ".unit".',
    from: { path: '[.]unit[.]test[.]ts$' },
    to: { path: ['^controlplane/control-plane[.]ts$', '^test/support/downloads[.]ts$'], reachable: true },
  },
  {
    name: 'no-unresolved-imports',
    comment: 'No other rule can check an import that leads to no file.',
    from: {},
    to: { couldNotResolve: true, pathNot: '/dist/' },
  },
];

export default {
  forbidden: rules.map((rule) => ({ severity: 'error', ...rule })),
  options: {
    // Counts imports of types too, which the compiler removes.
    tsPreCompilationDeps: true,
    // An example has dependencies of its own, which are not installed here.
    exclude: within('dist', 'coverage', 'examples'),
    doNotFollow: 'node_modules',
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
    skipAnalysisNotInRules: true,
  },
};

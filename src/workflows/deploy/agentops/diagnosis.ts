import { z } from "zod";
import { type Block, show } from "../../../kernel/presentation.ts";

export const Finding = z.object({ cause: z.string(), fix: z.string(), line: z.string() });
export type Finding = z.infer<typeof Finding>;

const LONGEST_LINE = 300;

/** Causes come before their symptoms, such as a failed health check. */
const knownFailures: readonly (readonly [sign: RegExp, cause: string, fix: string])[] = [
  [
    /ImagePullBackOff|ErrImagePull|InvalidImageName|pull access denied|failed to pull image/i,
    "The image cannot be pulled",
    "Check --image and its tag, and that the cluster may pull from that registry.",
  ],
  [
    /\bnode'?: (command )?not found|No such file or directory: '?node|"node": executable file not found|Node could not be installed|EBADENGINE/i,
    "The image has no Node, or too old a one",
    "Name an index that the pod reaches in PIP_INDEX_URL in the --env file, or give an --image with Node 20.19 or later.",
  ],
  [
    /No module named '?agent_runtime/i,
    "The platform looks for its own Python library in the package",
    "The package cannot include it. Ask your administrator for an image that has agent_runtime.",
  ],
  [
    /OOMKilled|out of memory|OUT_OF_MEMORY|exit code:? 137/i,
    "The agent ran out of memory",
    "Deploy again with a larger --memory.",
  ],
  [
    /Insufficient (cpu|memory)|FailedScheduling|exceeded quota/i,
    "The cluster has no room for the pod",
    "Lower --replicas, --cpu or --memory, or ask for a larger quota.",
  ],
  [
    /CreateContainerConfigError|secret "[^"]*" not found/i,
    "The agent's secret is missing",
    "Deploy again, which makes a new one.",
  ],
  [
    /Almanac's packages could not be installed|ERR_MODULE_NOT_FOUND/,
    "The package's dependencies are not installed",
    "Name a registry that the pod reaches in NPM_CONFIG_REGISTRY in the --env file.",
  ],
  [
    /needs Teradata's driver|Teradata's driver could not be installed|ALMANAC_TERADATA_DRIVER names/,
    "Teradata's driver is missing",
    "Set TERADATA_DRIVER in the --env file to a version of teradatasql that the pod's npm registry has.",
  ],
  [
    /\b(Error|teradataCode"?:) ?8017\b|UserId, Password or Account is invalid|password authentication failed|refused the (connection to|logon)/i,
    "The database refused the logon",
    "Check the user in --store and the password in the --env file. A token that the platform takes may be none for the database.",
  ],
  [
    /STORE_UNREACHABLE|Could not connect to (postgres|teradata)|Hostname lookup failed/i,
    "The pod cannot reach the database",
    "Give the name or address that the cluster knows it by in --database-host, and check the firewall.",
  ],
  [
    /STORE_NOT_FOUND|There is no Almanac store/,
    "There is no store in that database",
    "Check the database in --store, and ALMANAC_SCHEMA in the --env file.",
  ],
  [
    /ISSUER_UNAVAILABLE|The keys of \S+ cannot be fetched|give both --jwt-issuer|callers must prove who they are|bearer token is not accepted|token with the scope/,
    "Callers' tokens cannot be verified",
    "Make ALMANAC_JWT_ISSUER and ALMANAC_JWT_AUDIENCE those of the platform's tokens, ALMANAC_JWT_ACCESS read, and ALMANAC_JWKS_URL one that the pod reaches.",
  ],
  [
    /self.signed certificate|unable to (get local issuer|verify the first) certificate|certificate has expired|unknown authority/i,
    "The pod does not trust a server's certificate",
    "Name the authority's certificate in ALMANAC_CA_BUNDLE in the --env file. For Teradata, put it in the URL's sslbase64.",
  ],
  [
    /MODEL_UNAVAILABLE/,
    "The model does not answer",
    "Check ALMANAC_MODEL, ALMANAC_MODEL_URL and ALMANAC_MODEL_KEY in the --env file, as the pod sees them.",
  ],
  [
    /EROFS|read-only file system|EACCES/i,
    "The agent cannot write where it starts",
    "Point ALMANAC_AUDIT_LOG and HOME at /tmp in the --env file.",
  ],
  [
    /(readiness|liveness|startup) probe failed|health.?check (failed|timed out)|CrashLoopBackOff/i,
    "The agent does not pass its health check",
    "Mend any cause above. Otherwise, check that the image starts the package, which listens on port 5000.",
  ],
];

/** The known failures in text that is already redacted, each with its first line. None does not mean healthy. */
export function diagnose(text: string): Finding[] {
  const lines = text.split("\n");
  return knownFailures.flatMap(([sign, cause, fix]) => {
    const line = lines.find((candidate) => sign.test(candidate));
    return line === undefined ? [] : [{ cause, fix, line: line.trim().slice(0, LONGEST_LINE) }];
  });
}

export const spellFinding = ({ cause, fix }: Finding): string => `${cause}. ${fix}`;

export function presentFindings(findings: readonly Finding[]): Block[] {
  return findings.flatMap(({ cause, fix, line }) => [show.heading(cause), show.fields({ seen: line, fix })]);
}

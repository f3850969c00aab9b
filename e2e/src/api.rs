//! Talking to an API server: through kubectl where the user's view matters, and directly where speed does.

mod crds;
pub(crate) mod kinds;
mod objects;

use std::{
    fmt::Display,
    path::{Path, PathBuf},
    sync::Arc,
};

use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;

pub use self::{kinds::GATEWAY_API, objects::Event};
use crate::{Args, Command, Output, RELEASE_NAMESPACE, nameplate, runtime, seal};

/// An administrator's access to one API server, with a namespace for objects that name none.
#[derive(Clone)]
pub struct Kube {
    kubeconfig: Arc<PathBuf>,
    client: kube::Client,
    namespace: String,
}

impl Kube {
    pub(crate) fn connect(folder: &Path, server: &str, authority: &str, token: &str) -> Self {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "e2e", "cluster": {"server": server, "certificate-authority": authority}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [
                {"name": "e2e", "context": {"cluster": "e2e", "user": "admin", "namespace": RELEASE_NAMESPACE}},
            ],
            "current-context": "e2e",
        });
        let kubeconfig = seal::write(folder.join("kubeconfig"), config.to_string());
        let parsed = Kubeconfig::read_from(&kubeconfig).unwrap();
        let client = runtime::wait_for(async {
            let config = kube::Config::from_custom_kubeconfig(parsed, &KubeConfigOptions::default()).await.unwrap();
            kube::Client::try_from(config).unwrap()
        });
        Self { kubeconfig: Arc::new(kubeconfig.into()), client, namespace: "default".to_owned() }
    }

    /// The kubeconfig. Its context, `e2e`, has the release's namespace.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// A client, for use inside [`block_on`](crate::block_on).
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// The namespace of objects that name none.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The same access, in another namespace.
    #[must_use]
    pub fn within(&self, namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), ..self.clone() }
    }

    /// The same access, in the release's namespace.
    #[must_use]
    pub fn release(&self) -> Self {
        self.within(RELEASE_NAMESPACE)
    }

    /// Any program, with `KUBECONFIG` set.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        Command::new(program).env("KUBECONFIG", self.kubeconfig())
    }

    /// Runs the `nameplate` binary against this API server.
    pub fn nameplate(&self, args: impl Args) -> Output {
        nameplate(args).env("KUBECONFIG", self.kubeconfig()).run()
    }

    /// Runs kubectl in the namespace.
    pub fn kubectl(&self, args: impl Args) -> Output {
        self.kubectl_with(args, "")
    }

    /// Runs kubectl in the namespace, with `input` for `-f -`.
    pub fn kubectl_with(&self, args: impl Args, input: impl Display) -> Output {
        self.command("kubectl").args(["--namespace", &self.namespace]).args(args).stdin(input.to_string()).run()
    }

    /// `kubectl apply`, for YAML or JSON.
    pub fn apply(&self, manifest: impl Display) -> Output {
        self.kubectl_with("apply -f -", manifest)
    }

    /// `kubectl create`, which also takes `generateName`. It prints `KIND/NAME`.
    pub fn create(&self, manifest: impl Display) -> Output {
        self.kubectl_with("create -o name -f -", manifest)
    }

    /// `kubectl create --dry-run=server`. It prints the object as it would be stored, in JSON.
    pub fn dry_run(&self, manifest: impl Display) -> Output {
        self.kubectl_with("create --dry-run=server -o json -f -", manifest)
    }

    /// `kubectl patch` on `KIND/NAME`, with a JSON merge patch.
    pub fn patch(&self, object: &str, patch: impl Display) -> Output {
        self.kubectl(["patch", object, "--type=merge", "--patch", &patch.to_string()])
    }

    /// `kubectl exec` in a pod.
    pub fn exec(&self, pod: &str, command: impl Args) -> Output {
        self.kubectl([["exec", pod, "--"].into_args(), command.into_args()].concat())
    }
}

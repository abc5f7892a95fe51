terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "kubeconfig" {}
variable "release" { default = "1" }

provider "kubernetes" { config_path = var.kubeconfig }

resource "kubernetes_job_v1" "migration" {
  wait_for_completion = false
  metadata {
    name   = "tf-migration"
    labels = { release = var.release }
  }
  spec {
    template {
      metadata { labels = { workload = "tf-migration" } }
      spec {
        restart_policy = "Never"
        container {
          name  = "main"
          image = "shop/tool"
        }
      }
    }
  }
}

resource "kubernetes_deployment_v1" "web" {
  wait_for_rollout = false
  metadata { name = "tf-web" }
  spec {
    selector { match_labels = { workload = "tf-web" } }
    template {
      metadata { labels = { workload = "tf-web" } }
      spec {
        container {
          name  = "main"
          image = "shop/tool"
        }
      }
    }
  }
}

resource "kubernetes_daemon_set_v1" "agent" {
  wait_for_rollout = false
  metadata { name = "tf-agent" }
  spec {
    selector { match_labels = { workload = "tf-agent" } }
    template {
      metadata { labels = { workload = "tf-agent" } }
      spec {
        container {
          name  = "main"
          image = "shop/tool"
        }
      }
    }
  }
}

resource "kubernetes_pod_v1" "debug" {
  target_state = ["Pending"]
  metadata {
    name   = "tf-debug"
    labels = { workload = "tf-debug" }
  }
  spec {
    container {
      name  = "main"
      image = "shop/tool"
    }
  }
}

# The untyped resource applies server-side, and compares the answer with its plan.
resource "kubernetes_manifest" "report" {
  for_each        = { tf-plain-report = {}, tf-pooled-report = { nodeSelector = { pool = "general" } } }
  computed_fields = ["metadata.labels", "metadata.annotations", "spec.template.metadata.labels"]
  manifest = {
    apiVersion = "batch/v1"
    kind       = "Job"
    metadata   = { name = each.key, namespace = "default", labels = { release = var.release } }
    spec = {
      template = {
        metadata = { labels = { workload = each.key } }
        spec     = merge({ restartPolicy = "Never", containers = [{ name = "main", image = "shop/tool" }] }, each.value)
      }
    }
  }
}

// Runs a client-go informer. For each line on standard input, it prints its cache as one line of JSON:
// the resourceVersion of each name. KUBE_FEATURE_WatchListClient turns streaming lists on or off.
//
// Usage: informer dynamic|metadata KUBECONFIG GROUP VERSION NAMESPACE PLURAL
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"log"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

type source[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// The informer factories would do the same, but they import every built-in API, which takes minutes to compile.
func informerOf[List runtime.Object](from source[List], example runtime.Object) cache.SharedInformer {
	return cache.NewSharedInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return from.List(ctx, options)
		},
		WatchFuncWithContext: from.Watch,
	}, example, 0)
}

func main() {
	form, kubeconfig, namespace := os.Args[1], os.Args[2], os.Args[5]
	resource := schema.GroupVersionResource{Group: os.Args[3], Version: os.Args[4], Resource: os.Args[6]}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		log.Fatal(err)
	}

	var informer cache.SharedInformer
	if form == "metadata" {
		client := metadata.NewForConfigOrDie(config).Resource(resource).Namespace(namespace)
		informer = informerOf(client, &metav1.PartialObjectMetadata{})
	} else {
		client := dynamic.NewForConfigOrDie(config).Resource(resource).Namespace(namespace)
		informer = informerOf(client, &unstructured.Unstructured{})
	}
	ctx := context.Background()
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)

	for questions := bufio.NewScanner(os.Stdin); questions.Scan(); {
		versions := map[string]string{}
		for _, item := range informer.GetStore().List() {
			object := item.(metav1.Object)
			versions[object.GetName()] = object.GetResourceVersion()
		}
		if err := json.NewEncoder(os.Stdout).Encode(versions); err != nil {
			log.Fatal(err)
		}
	}
}
